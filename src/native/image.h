/* A library or the program, as the loader has mapped it. The caller keeps it loaded. */
#ifndef MIDP_NATIVE_IMAGE_H
#define MIDP_NATIVE_IMAGE_H

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>

#define SMALLEST_PAGE 4096

/* The program, the loader and the vDSO. The kernel maps them, perhaps with gaps, for good. */
struct first_images {
    const Elf64_Phdr *program_headers;
    size_t program_header_count;
    uintptr_t loader_base, vdso_base;
    const struct link_map *program_map, *loader_map;
    const struct r_debug_extended *namespaces; /* the loader's list for debuggers */
    char program_path[PATH_MAX];
};

struct image {
    const char *path;
    const char *sure_path;  /* leads to the image's file whatever has happened since; or NULL */
    const char *file_start; /* where the file's first page is mapped; NULL for the program */
    bool is_permanent, is_vdso;
    uint64_t lowest, highest; /* of its addresses, without the load bias */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if it has none */
    uint64_t build_id_in_file;
};

void midp_native_find_first_images(struct first_images *first);

/*
 * dlclose() unmaps a library before _dl_find_object() forgets it. Meanwhile a JIT can map code in
 * its place and run that. So while midp_native_is_unloading(), check that each library found is
 * still mapped before reading any of it. Both are signal-safe.
 */
bool midp_native_is_unloading(const struct first_images *first);
bool midp_native_is_still_mapped(const struct first_images *first,
                                 const struct dl_find_object *found);
/* Signal-safe. */
struct image midp_native_image_of(const struct first_images *first,
                                  const struct dl_find_object *found);

#endif

/* A library or the program, as the loader has mapped it. The caller keeps it loaded. */
#ifndef MIDP_NATIVE_IMAGE_H
#define MIDP_NATIVE_IMAGE_H

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>

#define SMALLEST_PAGE 4096

/* The kernel maps these three, perhaps with gaps, and they never unload. */
struct first_images {
    const Elf64_Phdr *program_headers;
    size_t program_header_count;
    uintptr_t loader_base, vdso_base;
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

/* Signal-safe. */
struct image midp_native_image_of(const struct first_images *first,
                                  const struct dl_find_object *found);

#endif

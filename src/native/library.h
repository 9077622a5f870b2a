/* The record of one load of a library, and the table of those that are thought to be loaded. */
#ifndef MIDP_NATIVE_LIBRARY_H
#define MIDP_NATIVE_LIBRARY_H

#include "base/turn.h"
#include "native/binding.h"
#include "native/kept_file.h"

/* Each is a mapping of its own, since a signal handler makes it. It is its class's cookie. */
struct library {
    /* What the loader said of `witness`, the first address captured. Only to be compared. */
    const struct link_map *map;
    void *start, *end, *witness;
    const uint8_t *build_id_in_image;
    bool is_permanent, has_sure_file;

    mid_class klass;
    uintptr_t bias;         /* an address minus this is its offset */
    mid_handle handle_base; /* an offset plus this is its handle */

    _Atomic uint32_t users; /* its class, and each call that is reading its names */
    struct turn turn;       /* for the next three */
    struct kept_file file;
    struct names *names; /* NULL until they have been read, and if they could not be */
    bool was_read;

    size_t build_id_size;
    uint8_t build_id[MID_NATIVE_MAX_BUILD_ID_BYTES];
    char path[];
};

/*
 * Signal-safe. The record of the library that was found at an address of the caller's stack, valid
 * until the section ends. NULL if it is new and there is no room.
 */
struct library *midp_native_library_of(mid_native *native, const mid_section *section,
                                       const struct dl_find_object *found, void *address);

/* Signal-safe. Fails as mid_native_locate() does. */
mid_status midp_native_locate(const mid_native *native, const mid_section *section, mid_id id,
                              struct library **library, mid_native_location *location);

void midp_native_library_put(struct library *library);

#endif

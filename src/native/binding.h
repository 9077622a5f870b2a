/*
 * The native binding. Why an ID never names the wrong code, with no hook in the loader:
 *
 * 1. A captured address is on the caller's stack, so its library stays loaded during the call;
 *    image.h has the one case in which the loader gives a library that is gone. Each
 *    capture compares that library, by its build ID and path, with the record that it would use.
 * 2. Each record has a range of handles that no other ever gets. So a library that has taken an old
 *    one's addresses cannot get that one's IDs, even before the old class is unloaded.
 * 3. Names come only from a copy of a file that has the record's build ID (elf_copy.h).
 *
 * A record leaves the table before its class is unloaded, and is freed at on_names_free. So a
 * section keeps any record that it has found, in the table or as a cookie.
 */
#ifndef MIDP_NATIVE_BINDING_H
#define MIDP_NATIVE_BINDING_H

#include "base/maker.h"
#include "native/image.h"

#include <methodid/native.h>

/* A new one goes at the end. */
/* clang-format off */
#define NATIVE_CALLS(each) \
    each(mid_native_capture) \
    each(mid_native_disconnect) \
    each(mid_native_get_stats) \
    each(mid_native_locate) \
    each(mid_native_refresh) \
    each(mid_native_symbolize)
/* clang-format on */

struct native_calls {
    struct maker maker;
    NATIVE_CALLS(DECLARE_CALL)
};

extern const struct native_calls midp_native_calls __attribute__((visibility("hidden")));

#define PASS_ON(...) PASS_ON_IF_FOREIGN(midp_native_calls, __VA_ARGS__)

struct mid_native {
    struct header header;
    mid_registry *registry;
    mid_loader loader; /* of all its classes */
    struct first_images first_images;
    struct library *_Atomic table[MID_NATIVE_MAX_LIBRARIES]; /* by a hash of the link map */

    _Atomic uint64_t libraries, libraries_without_build_id, unreadable_libraries;
    _Atomic uint64_t frames_outside_libraries, frames_without_room;
};

#endif

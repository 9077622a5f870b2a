/* Saying what a word is. All of it is signal-safe. */
#ifndef MIDP_ATLAS_H
#define MIDP_ATLAS_H

#include "read/view.h"

/* Where a registry's memory is. Of what the mutex guards it has only the bounds. */
struct atlas {
    struct view *view;
    const struct region *slab;
    const void *registry;
    size_t registry_size;
};

/* mid_describe() and mid_describe_registers(). */
void midp_describe(const struct atlas *atlas, uint64_t word, mid_description *description);
mid_status midp_describe_registers(const struct atlas *atlas, const void *ucontext, int fd);

#endif

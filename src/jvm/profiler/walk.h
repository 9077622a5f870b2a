/* From the calling thread to IDs, with whichever binding is connected. */
#ifndef MIDP_PROFILER_WALK_H
#define MIDP_PROFILER_WALK_H

#include "jvm/profiler/profiler.h"

struct walked {
    mid_section section; /* end it once the IDs are stored; it may be closed if there are none */
    mid_id *ids;
    int32_t *locations;
    uint8_t *kinds; /* or NULL */
    size_t depth, carrier_count;
    bool is_leaf_inexact;
};

/* The memory that a walk needs. Its pages are touched only as deep as the stack goes. */
size_t midp_walk_scratch_bytes(uint32_t max_depth);

/* Signal-safe. */
mid_jvm_outcome midp_walk_in_handler(const mid_jvm *jvm, const void *ucontext, void *scratch,
                                     struct walked *walked);

mid_jvm_outcome midp_walk_in_callback(const mid_jvm *jvm, void *scratch, struct walked *walked);

#endif

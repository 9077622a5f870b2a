/*
 * From IDs to frames, for one flush. Each method's names are copied once, so that no section is
 * open while the visitor runs.
 */
#ifndef MIDP_SAMPLES_RESOLVER_H
#define MIDP_SAMPLES_RESOLVER_H

#include "samples/stack.h"

#define FLUSH_PATIENCE_MS 5000

/* Starts zeroed, but for `registry`. */
struct resolver {
    mid_registry *registry;
    mid_sampled_frame **known; /* a hash table of `capacity` places, most of them NULL */
    size_t capacity, count;
    mid_sampled_frame **frames; /* of the last stack */
    size_t frame_capacity;
};

/* Fills resolver->frames. */
mid_status midp_resolve_stack(struct resolver *resolver, const struct stack *stack);

void midp_resolver_destroy(struct resolver *resolver);

#endif

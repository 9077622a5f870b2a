/* The collector's work: seeing what the runtime has withdrawn through its grace periods. */
#ifndef MIDP_COLLECTOR_H
#define MIDP_COLLECTOR_H

#include "reclaim/callbacks.h"

/* Several threads may be at this work, taking turns by the slice, so all its state is here. */
struct collector {
    struct runtime *runtime;
    struct holds *holds;
    struct callbacks *callbacks;
    struct doorbell *doorbell;

    struct withdrawn waiting;
    mid_grace waiting_grace; /* 0 when nothing waits */
    struct withdrawn ripe;   /* has had its grace period, and is only to be freed */

    uint64_t caught_up_at; /* the runtime's registered_weight when no work was last left to do */
    struct role last_host_thread;

    /* When the epoch was first seen stuck there. Reading a clock would slow the sections. */
    uint64_t stuck_epoch;
    uint64_t stuck_since_ns;
};

void midp_collector_init(struct collector *collector, struct callbacks *callbacks,
                         struct doorbell *doorbell);

/*
 * All the work but the callbacks: sweeps, and moves on whatever has had its grace period. True if
 * it did any. More may be ready if the budget has run out.
 */
bool midp_collector_advance(struct collector *collector, struct budget *budget);

/* True if no work is left, and new work will ring the doorbell. */
bool midp_collector_try_rest(struct collector *collector);

/* mid_collect(). True if nothing is left. */
bool midp_collect_for_host(struct collector *collector);

/* For any other thread: releases the mutex, and wakes the collector if it has been given work. */
void midp_unlock_and_wake(struct collector *collector);

/* Whether open sections hold up the waiting batch, and for how long at least they have. */
bool midp_collector_is_held_up(struct collector *collector, uint64_t *for_ns);

#endif

/*
 * The collector's two threads. Agents' callbacks have their own, so that a stalled one does not
 * hold up the runtime's notices. The start and the stop are called without the mutex.
 */
#ifndef MIDP_THREADS_H
#define MIDP_THREADS_H

#include "reclaim/collector.h"

struct threads {
    struct collector *collector;
    uint64_t first_nap_ns;
    bool stopping;
    unsigned count;
    pthread_t started[2];
};

/* With MID_HOST_COLLECTS it starts none. Stop them even if this fails. */
mid_status midp_threads_start(struct threads *threads, struct collector *collector,
                              const mid_registry_options *options);

/* With the mutex. The child of a fork sets `count` to 0, and its locking calls come here. */
mid_status midp_threads_start_missing(struct threads *threads);

/* Also closes the doorbell. */
void midp_threads_stop(struct threads *threads);

#endif

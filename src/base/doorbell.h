/* How any thread, or a signal handler, tells the collector that there is work. */
#ifndef MIDP_DOORBELL_H
#define MIDP_DOORBELL_H

#include "base/atomics.h"

#include <methodid/methodid.h>

#include <semaphore.h>

struct doorbell {
    _Alignas(CACHE_LINE) atomic_bool armed; /* the next ring is heard */
    bool host_collects;
    mid_wake_callback *on_work; /* may be NULL */
    void *context;
    sem_t rings;
};

/* It starts armed. */
void midp_doorbell_init(struct doorbell *doorbell, const mid_registry_options *options);
void midp_doorbell_destroy(struct doorbell *doorbell);

/* Signal-safe if on_work is. Without the mutex. Only an armed bell rings, and only once. */
void midp_doorbell_ring(struct doorbell *doorbell);

/* The rest are for the collector. After arming, it must look for work once more. */
void midp_doorbell_arm(struct doorbell *doorbell);
void midp_doorbell_disarm(struct doorbell *doorbell);

/* Sleeps until a ring. */
void midp_doorbell_wait(struct doorbell *doorbell);

/* Ends that sleep, or the next, and leaves the host alone from now on. */
void midp_doorbell_close(struct doorbell *doorbell);

#endif

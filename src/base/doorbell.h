/* How any thread, or a signal handler, tells the collector that there is work. */
#ifndef MIDP_DOORBELL_H
#define MIDP_DOORBELL_H

#include "base/atomics.h"
#include "base/process.h"

#include <methodid/methodid.h>

#include <semaphore.h>

enum doorbell_state {
    DOORBELL_ARMED,    /* the next ring is heard */
    DOORBELL_RUNG,     /* and not yet answered; it cannot be armed until then */
    DOORBELL_DISARMED, /* the collector will look for work before it rests */
};

struct doorbell {
    _Alignas(CACHE_LINE) _Atomic enum doorbell_state state;
    _Atomic int32_t slack; /* what nudges may still add up to before one rings */
    const struct process *process;
    bool host_collects;
    mid_wake_callback *on_work; /* may be NULL */
    void *context;
    sem_t rings;
};

/* A new doorbell is armed. */
void midp_doorbell_init(struct doorbell *doorbell, const struct process *process,
                        const mid_registry_options *options);
void midp_doorbell_destroy(struct doorbell *doorbell);

/* In the child of a fork. It is silent until it has been answered there. */
void midp_doorbell_recover(struct doorbell *doorbell);

/* Signal-safe if on_work is. Without the mutex. Does nothing in a child that is not followed. */
void midp_doorbell_ring(struct doorbell *doorbell);

/*
 * The same for work that can wait a little, as one new method can. It rings only once the slack is
 * used up, so a steady trickle costs few wake-ups, and a burst is served at once.
 */
void midp_doorbell_nudge(struct doorbell *doorbell, int32_t weight);

/* The rest are for the collector, which answers before each spell of work. */
void midp_doorbell_answer(struct doorbell *doorbell);

/* Neither forgets a ring that has not been answered. After arming, look for work once more. */
void midp_doorbell_arm(struct doorbell *doorbell);
void midp_doorbell_disarm(struct doorbell *doorbell);

/* Whether on_work has been called, and will not be again until the next answer. */
bool midp_doorbell_awaits_host(const struct doorbell *doorbell);

/* Before arming. With any slack, the wait that follows needs a time limit. */
void midp_doorbell_set_slack(struct doorbell *doorbell, int32_t slack);

/* Sleeps until a ring; if `has_slack`, for a second at most. */
void midp_doorbell_wait(struct doorbell *doorbell, bool has_slack);

/* Ends that sleep, or the next, and leaves the host alone from now on. */
void midp_doorbell_close(struct doorbell *doorbell);

#endif

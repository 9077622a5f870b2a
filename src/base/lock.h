/*
 * The registry's one mutex. Long work is counted in steps, of a few hundred nanoseconds each, and
 * lets the waiting threads in after every slice of them.
 */
#ifndef MIDP_LOCK_H
#define MIDP_LOCK_H

#include "base/accounts.h"
#include "base/atomics.h"
#include "base/cancel.h"
#include "base/role.h"

/* The tests also build the library with tiny slices, so that every pause is met. */
#ifndef MIDP_SLICE_STEPS
#define MIDP_SLICE_STEPS 1024
#endif

/* How long a fork waits for a call that another thread is making. */
#define FORK_PATIENCE_SECONDS 5
#define FORK_PATIENCE_NS (UINT64_C(1000000000) * FORK_PATIENCE_SECONDS)

struct lock {
    pthread_mutex_t mutex;
    atomic_bool is_frozen; /* for a fork: whoever gets the mutex changes nothing yet */
    struct role holder;
    struct accounts *accounts;
    size_t steps_in_slice;
    bool defers_cancellation;
    struct cancellation holders_cancellation;
    /* Of the threads that found it taken: how many have come, and how many have had it since. */
    _Atomic uint64_t arrivals, admissions;
};

/* How much long work a caller is willing to do. */
struct budget {
    struct lock *lock;
    size_t steps_left;
};

/* Something that threads wait for. */
struct condition {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

void midp_lock_init(struct lock *lock, struct accounts *accounts);
void midp_lock_destroy(struct lock *lock);
void midp_lock(struct lock *lock);

/* Then frees the memory that the accounts have discarded meanwhile. */
void midp_unlock(struct lock *lock);

/*
 * Before a fork. Keeps what the mutex guards as it is, until the thaw. Unlike holding the mutex,
 * this cannot deadlock: a later fork handler may wait for a lock of the host's whose holder waits
 * for us, and that holder then ends the freeze itself, after a second. False if the mutex could not
 * be had.
 */
bool midp_lock_freeze(struct lock *lock);
void midp_lock_thaw(struct lock *lock);

/* In the child of a fork. If the freeze has lasted, forgets the other threads and locks. */
bool midp_lock_recover(struct lock *lock);

/* Ends a slice: releases the mutex until the threads that wait for it now have had it. */
void midp_pause(struct lock *lock);

/* Counts work done. It may pause, so what the mutex guards can change. */
void midp_spend(struct budget *budget, size_t steps);

static inline struct budget unlimited_budget(struct lock *lock)
{
    return (struct budget){lock, SIZE_MAX};
}

void midp_condition_init(struct condition *condition);
void midp_condition_destroy(struct condition *condition);

/* Both need the mutex. A wait releases it meanwhile, and may end for no reason. */
void midp_condition_wait(struct condition *condition, struct lock *lock);
void midp_condition_wake_all(struct condition *condition);

#endif

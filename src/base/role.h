/* A job that one thread has at a time, so that a call from inside that job is known for one. */
#ifndef MIDP_ROLE_H
#define MIDP_ROLE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Without the lock or lease that guards it, a thread may ask only about itself: no order needed. */
struct role {
    _Atomic pthread_t thread; /* or 0 */
};

static inline void role_take(struct role *role)
{
    atomic_store_explicit(&role->thread, pthread_self(), memory_order_relaxed);
}

static inline void role_leave(struct role *role)
{
    atomic_store_explicit(&role->thread, 0, memory_order_relaxed);
}

static inline bool role_is_taken(const struct role *role)
{
    return atomic_load_explicit(&role->thread, memory_order_relaxed) != 0;
}

static inline bool role_is_mine(const struct role *role)
{
    return atomic_load_explicit(&role->thread, memory_order_relaxed) == pthread_self();
}

#endif

/*
 * The threads that are inside an object which is about to be taken down. Neither the JVM nor the
 * kernel says when its last event or signal has arrived.
 */
#ifndef MIDP_JVM_USERS_H
#define MIDP_JVM_USERS_H

#include "base/atomics.h"
#include "base/clock.h"

struct users {
    atomic_bool closed;
    atomic_uint count;
};

static inline void users_leave(struct users *users)
{
    atomic_fetch_sub_explicit(&users->count, 1, memory_order_release);
}

static inline bool users_are_shut_out(const struct users *users)
{
    return atomic_load_explicit(&users->closed, memory_order_seq_cst);
}

/* False once it is closed. */
static inline bool users_enter(struct users *users)
{
    /* First, or threads that keep trying would keep the close waiting for a count of 0. */
    if (users_are_shut_out(users))
        return false;
    /* Pairs with users_close(): either it sees this user, or this user sees `closed`. */
    atomic_fetch_add_explicit(&users->count, 1, memory_order_seq_cst);
    if (!users_are_shut_out(users))
        return true;
    users_leave(users);
    return false;
}

/* False if some are still inside after that time. */
static inline bool users_close(struct users *users, uint32_t timeout_ms)
{
    atomic_store_explicit(&users->closed, true, memory_order_seq_cst);
    const uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;
    while (atomic_load_explicit(&users->count, memory_order_seq_cst) > 0) {
        if (clock_now_ns() >= deadline)
            return false;
        clock_nap(NS_PER_MS, NS_PER_MS);
    }
    return true;
}

#endif

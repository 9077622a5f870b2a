/*
 * The turn to flush, which one thread has at a time and may keep for long. It is not a mutex, for
 * which the child of a fork, or a visitor that flushes, would wait for ever.
 */
#ifndef MIDP_TURN_H
#define MIDP_TURN_H

#include "base/atomics.h"
#include "base/clock.h"

#include <methodid/methodid.h>

#include <sys/syscall.h>
#include <unistd.h>

struct turn {
    _Atomic uint64_t holder; /* 0, or its process ID above its thread ID */
};

static inline uint64_t process_and_thread(void)
{
    return (uint64_t)getpid() << 32 | (uint32_t)syscall(SYS_gettid);
}

/* MID_OK unless the caller would wait for itself, or for a thread that a fork has left behind. */
static inline mid_status turn_check(const struct turn *turn)
{
    const uint64_t self = process_and_thread();
    const uint64_t holder = atomic_load_explicit(&turn->holder, memory_order_relaxed);
    if (holder == self)
        return MID_E_IN_CALLBACK;
    return holder && holder >> 32 != self >> 32 ? MID_E_FORKED : MID_OK;
}

static inline mid_status turn_take(struct turn *turn)
{
    const mid_status status = turn_check(turn);
    /* Pairs with turn_end(), so that this thread sees what the last one has left. */
    for (uint64_t none = 0; status == MID_OK; none = 0) {
        if (atomic_compare_exchange_strong_explicit(&turn->holder, &none, process_and_thread(),
                                                    memory_order_acquire, memory_order_relaxed))
            break;
        clock_nap(NS_PER_MS, NS_PER_MS);
    }
    return status;
}

static inline void turn_end(struct turn *turn)
{
    atomic_store_explicit(&turn->holder, 0, memory_order_release);
}

#endif

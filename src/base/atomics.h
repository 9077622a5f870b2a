#ifndef MIDP_ATOMICS_H
#define MIDP_ATOMICS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <urcu/compiler.h>

/* The tests also build a copy with another, and so with other layouts. */
#ifndef CACHE_LINE
#define CACHE_LINE 64
#endif

static inline void count_up(_Atomic uint64_t *counter, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static inline uint64_t read_counter(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Cheaper than count_up(), for a counter that has one writer at a time. */
static inline void count_alone(_Atomic uint64_t *counter)
{
    atomic_store_explicit(counter, read_counter(counter) + 1, memory_order_relaxed);
}

#endif

/*
 * A sequence lock, for memos that signal handlers share. Nobody waits: a reader that meets a writer
 * has no memo, and a writer that meets another writes none. The sequence is odd during a write.
 */
#ifndef MIDP_HOTSPOT_SEQLOCK_H
#define MIDP_HOTSPOT_SEQLOCK_H

#include "jvm/hotspot/fences.h"
#include <stdbool.h>
#include <stdint.h>

/* For the fields under the lock, which a reader may load while they are being written. */
#define READ(memo, name) __atomic_load_n(&(memo)->name, __ATOMIC_RELAXED)
#define WRITE(memo, name, value) __atomic_store_n(&(memo)->name, value, __ATOMIC_RELAXED)

static inline uint64_t seqlock_begin_read(const _Atomic uint64_t *sequence)
{
    /* Pairs with seqlock_end_write(), or the fields could be older than the sequence. */
    return atomic_load_explicit(sequence, memory_order_acquire);
}

/* Whether what has been read since then is of one write. */
static inline bool seqlock_end_read(const _Atomic uint64_t *sequence, uint64_t at_start)
{
    /* Pairs with seqlock_begin_write(): who has read a new field also sees the odd sequence. */
    atomic_thread_fence(memory_order_acquire);
    return at_start % 2 == 0 && atomic_load_explicit(sequence, memory_order_relaxed) == at_start;
}

/* False if another write is under way. */
static inline bool seqlock_begin_write(_Atomic uint64_t *sequence)
{
    if (atomic_fetch_or_explicit(sequence, 1, memory_order_acquire) % 2 != 0)
        return false;
    atomic_thread_fence(memory_order_release);
    return true;
}

static inline void seqlock_end_write(_Atomic uint64_t *sequence)
{
    atomic_fetch_add_explicit(sequence, 1, memory_order_release);
}

#endif

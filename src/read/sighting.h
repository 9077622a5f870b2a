/* The steps that the first sight of a method and that of a class share. Signal-safe. */
#ifndef MIDP_SIGHTING_H
#define MIDP_SIGHTING_H

#include "base/doorbell.h"
#include "read/view.h"

#include <string.h>

static inline bool measure(const char *string, uint16_t *length)
{
    size_t measured = strnlen(string, MID_MAX_NAME_BYTES + 1);
    *length = (uint16_t)measured;
    return measured <= MID_MAX_NAME_BYTES;
}

static inline char *copy_string(char *to, const char *string, size_t length)
{
    memcpy(to, string, length);
    to[length] = '\0';
    return to + length + 1;
}

static inline void nursery_leave(struct nursery *nursery)
{
    atomic_fetch_sub_explicit(&nursery->under_way, 1, memory_order_release);
}

/* False during a fork, and then there is nothing to leave. */
static inline bool nursery_enter(struct nursery *nursery)
{
    /* Checked first too, or threads that keep trying would keep a fork waiting for a count of 0. */
    if (atomic_load_explicit(&nursery->is_paused, memory_order_relaxed))
        return false;
    /* Pairs with pause_sightings() in api/fork.c. */
    atomic_fetch_add_explicit(&nursery->under_way, 1, memory_order_seq_cst);
    if (!atomic_load_explicit(&nursery->is_paused, memory_order_seq_cst))
        return true;
    nursery_leave(nursery);
    return false;
}

/* Counts a failure, and tells the collector of a sighting that has used `bytes` of the arena. */
static inline void nursery_report(struct nursery *nursery, mid_status status, int32_t weight,
                                  size_t bytes)
{
    if (status == MID_E_NO_MEMORY || status == MID_E_BUSY)
        count_up(&nursery->failures, 1);
    if (status == MID_OK)
        midp_doorbell_nudge(nursery->doorbell, weight + (int32_t)(bytes / BYTES_PER_NUDGE));
    if (status == MID_E_NO_MEMORY)
        midp_doorbell_ring(nursery->doorbell);
}

static inline struct newborn *allocate_newborn(struct nursery *nursery, size_t symbols_size)
{
    /* Pairs with renew_arena() in runtime/reserve.c. The section keeps it from being freed. */
    struct arena *arena = atomic_load_explicit(&nursery->arena, memory_order_acquire);
    if (!arena)
        return NULL;
    size_t size = sizeof(struct newborn) + symbols_size;
    size += -size % _Alignof(struct newborn);
    size_t used = atomic_load_explicit(&arena->used, memory_order_relaxed);
    do {
        if (size > arena->size - used)
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&arena->used, &used, used + size,
                                                    memory_order_relaxed, memory_order_relaxed));
    struct newborn *newborn = (struct newborn *)(arena->bytes + used);
    newborn->arena = arena;
    return newborn;
}

/* The value of a spare record of the table, or 0. Each has the next one's at `link_offset`. */
static inline uint64_t pop_spare(_Atomic uint64_t *stack, const struct table *table,
                                 size_t link_offset)
{
    /* Pairs with push_spare() in runtime/reserve.c. */
    uint64_t top = atomic_load_explicit(stack, memory_order_acquire);
    while (top) {
        const char *record = table_record(table, value_index(top));
        /* If another thread has taken it, this is garbage, and the exchange fails. */
        uint64_t next = atomic_load_explicit((const _Atomic uint64_t *)(record + link_offset),
                                             memory_order_relaxed);
        if (atomic_compare_exchange_weak_explicit(stack, &top, next, memory_order_acq_rel,
                                                  memory_order_acquire))
            break;
    }
    return top;
}

static inline void push_newborn(struct nursery *nursery, struct newborn *newborn)
{
    newborn->next = atomic_load_explicit(&nursery->newborns, memory_order_relaxed);
    /* Sequentially consistent, like an unload's warning: a resting collector sees it or is rung. */
    while (!atomic_compare_exchange_weak_explicit(&nursery->newborns, &newborn->next, newborn,
                                                  memory_order_seq_cst, memory_order_relaxed))
        continue;
}

#endif

/* A weight and a count that many threads add to, and that one thread at a time takes. */
#ifndef MIDP_TALLY_H
#define MIDP_TALLY_H

#include "base/atomics.h"

struct amount {
    uint64_t weight, count;
};

struct tally {
    struct amount peeked; /* the part that peeks have given; for the flusher alone */
    _Atomic uint64_t weight, count;
};

enum reading {
    READING_TAKES,
    READING_PEEKS,
    READING_PEEKS_AT_NEW
};

static inline struct amount negated(struct amount amount)
{
    return (struct amount){-amount.weight, -amount.count};
}

static inline void amount_add(struct amount *sum, struct amount amount)
{
    sum->weight += amount.weight;
    sum->count += amount.count;
}

/* Signal-safe. */
static inline void tally_add(struct tally *tally, struct amount amount)
{
    count_up(&tally->weight, amount.weight);
    atomic_fetch_add_explicit(&tally->count, amount.count, memory_order_release);
}

/*
 * While another thread adds, one read may have that thread's weight, and a later read the count.
 * An amount with no count has no weight either, since a flush skips such an amount.
 */
static inline struct amount tally_read(const struct tally *tally, enum reading reading)
{
    /* Pairs with tally_add(), or a weight could be left behind with no count to bring it out. */
    const uint64_t count = atomic_load_explicit(&tally->count, memory_order_acquire);
    const struct amount old = reading == READING_PEEKS_AT_NEW ? tally->peeked : (struct amount){0};
    return (struct amount){count > old.count ? read_counter(&tally->weight) - old.weight : 0,
                           count - old.count};
}

/* Once a visitor has the amount from tally_read(). What has been added since that read stays. */
static inline void tally_note_given(struct tally *tally, enum reading reading, struct amount amount)
{
    if (reading != READING_PEEKS_AT_NEW)
        tally->peeked = (struct amount){0};
    if (reading == READING_TAKES)
        tally_add(tally, negated(amount));
    else
        amount_add(&tally->peeked, amount);
}

static inline bool is_nothing(struct amount amount)
{
    return amount.count == 0;
}

#endif

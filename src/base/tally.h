/* A weight and a count that many threads add to, and that one thread at a time takes. */
#ifndef MIDP_TALLY_H
#define MIDP_TALLY_H

#include "base/atomics.h"

struct tally {
    _Atomic uint64_t weight, count;
};

struct amount {
    uint64_t weight, count;
};

/* Signal-safe. */
static inline void tally_add(struct tally *tally, struct amount amount)
{
    count_up(&tally->weight, amount.weight);
    count_up(&tally->count, amount.count);
}

/* While another thread adds, this may have that thread's weight without its count. */
static inline struct amount tally_read(const struct tally *tally)
{
    return (struct amount){read_counter(&tally->weight), read_counter(&tally->count)};
}

/* Takes only what was read, so what has been added since then stays. */
static inline void tally_take(struct tally *tally, struct amount amount)
{
    tally_add(tally, (struct amount){-amount.weight, -amount.count});
}

static inline bool is_nothing(struct amount amount)
{
    return amount.weight == 0 && amount.count == 0;
}

#endif

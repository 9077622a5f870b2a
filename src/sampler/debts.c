#include "sampler/debts.h"

#include "base/hot.h"
#include "sampler/thread_hash.h"

#include <stdbool.h>

#define NS_PER_US 1000
#define AMOUNT_MASK UINT64_C(0xFFFFFFFF)

static bool replace(_Atomic uint64_t *entry, uint64_t expected, uint64_t value)
{
    return atomic_compare_exchange_strong_explicit(entry, &expected, value, memory_order_relaxed,
                                                   memory_order_relaxed);
}

IN_SAMPLING uint64_t midp_debt_take(struct debts *debts)
{
    if (!atomic_load_explicit(&debts->has_had_any, memory_order_relaxed))
        return 0;
    const uint64_t hash = hash_of_thread();
    _Atomic uint64_t *set = debts->sets[hash % DEBT_SETS];
    for (int i = 0; i < DEBTS_IN_SET; i++) {
        const uint64_t entry = atomic_load_explicit(&set[i], memory_order_relaxed);
        if (entry && (entry ^ hash) <= AMOUNT_MASK && replace(&set[i], entry, 0))
            return (entry & AMOUNT_MASK) * NS_PER_US;
    }
    return 0;
}

static uint64_t entry_for(uint64_t hash, uint64_t debt_us)
{
    return (hash & ~AMOUNT_MASK) | (debt_us < AMOUNT_MASK ? debt_us : AMOUNT_MASK);
}

void midp_debt_put(struct debts *debts, uint64_t debt_ns)
{
    const uint64_t hash = hash_of_thread(), debt_us = (debt_ns + NS_PER_US - 1) / NS_PER_US;
    atomic_store_explicit(&debts->has_had_any, true, memory_order_relaxed);
    _Atomic uint64_t *set = debts->sets[hash % DEBT_SETS];
    for (int i = 0; i < DEBTS_IN_SET; i++) {
        if (replace(&set[i], 0, entry_for(hash, debt_us)))
            return;
    }
    /* The amount picks the entry to take over, as if at random, so ended threads' go in time. */
    _Atomic uint64_t *taken = &set[debt_us % DEBTS_IN_SET];
    uint64_t other;
    do
        other = atomic_load_explicit(taken, memory_order_relaxed);
    while (!replace(taken, other, entry_for(hash, debt_us + (other & AMOUNT_MASK))));
}

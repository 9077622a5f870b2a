#include "sampler/rests.h"

#include "base/hot.h"
#include "sampler/thread_hash.h"

#define NS_PER_US 1000
#define KEY_BITS 14
#define KEY_MASK ((UINT64_C(1) << KEY_BITS) - 1)

static uint64_t thread_key_of(uint64_t hash)
{
    return hash >> (64 - KEY_BITS);
}

IN_SAMPLING bool midp_must_rest(const struct rests *rests, uint64_t now_ns)
{
    const uint64_t hash = hash_of_thread();
    const _Atomic uint64_t *set = rests->sets[hash % REST_SETS];
    int resting = 0;
    for (int i = 0; i < RESTS_IN_SET; i++) {
        const uint64_t entry = atomic_load_explicit(&set[i], memory_order_relaxed);
        if (entry >> KEY_BITS > now_ns / NS_PER_US)
            resting += (entry & KEY_MASK) == thread_key_of(hash) ? RESTS_IN_SET : 1;
    }
    return resting >= RESTS_IN_SET;
}

/* Takes the entry that ends first. That one is still in use only if threads race for it. */
IN_SAMPLING void midp_rest_until(struct rests *rests, uint64_t end_ns)
{
    const uint64_t hash = hash_of_thread();
    _Atomic uint64_t *set = rests->sets[hash % REST_SETS], *place;
    uint64_t earliest;
    do {
        earliest = atomic_load_explicit(place = set, memory_order_relaxed);
        for (int i = 1; i < RESTS_IN_SET; i++) {
            const uint64_t entry = atomic_load_explicit(&set[i], memory_order_relaxed);
            if (entry < earliest) {
                earliest = entry;
                place = &set[i];
            }
        }
    } while (!atomic_compare_exchange_weak_explicit(
        place, &earliest, end_ns / NS_PER_US << KEY_BITS | thread_key_of(hash),
        memory_order_relaxed, memory_order_relaxed));
}

#include "counters.h"

#include <stdatomic.h>

#define SHARDS 16

static struct {
    _Alignas(64) _Atomic uint64_t of[COUNTER_KINDS];
} shards[SHARDS];

static _Thread_local unsigned own_shard;

void counters_join(void)
{
    static atomic_uint joined;
    own_shard = atomic_fetch_add_explicit(&joined, 1, memory_order_relaxed) % SHARDS;
}

void count(enum counter counter, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(&shards[own_shard].of[counter], amount, memory_order_relaxed);
}

uint64_t counted(enum counter counter)
{
    uint64_t sum = 0;
    for (unsigned shard = 0; shard < SHARDS; shard++)
        sum += atomic_load_explicit(&shards[shard].of[counter], memory_order_relaxed);
    return sum;
}

struct counts counters_take(void)
{
    struct counts counts = {0};
    for (unsigned shard = 0; shard < SHARDS; shard++) {
        for (enum counter counter = 0; counter < COUNTER_KINDS; counter++)
            counts.of[counter] +=
                atomic_exchange_explicit(&shards[shard].of[counter], 0, memory_order_relaxed);
    }
    return counts;
}

const char *counter_name(enum counter counter)
{
#define COUNTER_NAME(counter, name) name,
    static const char *const names[] = {COUNTERS(COUNTER_NAME)};
    return names[counter];
}

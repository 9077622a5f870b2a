#include "readers.h"

#include "registry.h"
#include "sanitizers.h"

#include <stdlib.h>
#include <string.h>

bool midp_readers_init(struct accounts *accounts, struct readers *readers, uint32_t count,
                       mid_registry *registry)
{
    size_t size = count * sizeof *readers->pool;
    readers->pool = aligned_alloc(_Alignof(struct mid_reader), size);
    if (!readers->pool)
        return false;
    midp_account(accounts, MID_TAG_READERS, readers->pool, 0, size);
    memset(readers->pool, 0, size);
    readers->count = count;

    ck_epoch_init(&readers->epoch);
    ck_epoch_register(&readers->epoch, &readers->ticker, NULL);
    for (uint32_t i = 0; i < count; i++) {
        readers->pool[i].registry = registry;
        ck_epoch_register(&readers->epoch, &readers->pool[i].record, NULL);
    }
    return true;
}

void midp_readers_destroy(struct accounts *accounts, struct readers *readers)
{
    midp_free(accounts, MID_TAG_READERS, readers->pool, readers->count * sizeof *readers->pool);
}

uint64_t midp_reader_observe(struct mid_reader *reader, uint64_t now_ns)
{
    uint64_t section = atomic_load_explicit(&reader->sections_begun, memory_order_relaxed);
    if (section != reader->observed_section || reader->observed_at_ns == 0) {
        reader->observed_section = section;
        reader->observed_at_ns = now_ns;
    }
    return now_ns - reader->observed_at_ns;
}

/* Threads' stacks differ, so starting from a stack address tends to give each its own reader. */
static inline struct mid_reader *lease_reader(struct readers *readers, uint64_t lease,
                                              const void *stack_address)
{
    uint64_t hash = ((uintptr_t)stack_address * UINT64_C(0x9E3779B97F4A7C15)) >> 32;
    uint32_t position = (uint32_t)((hash * readers->count) >> 32);
    for (uint32_t left = readers->count; left > 0; left--) {
        struct mid_reader *reader = &readers->pool[position];
        uint64_t expected = LEASE_FREE;
        /* Pairs with mid_read_end(), which hands the record over, and with claim_slot(). */
        if (atomic_load_explicit(&reader->lease, memory_order_relaxed) == LEASE_FREE &&
            atomic_compare_exchange_strong_explicit(&reader->lease, &expected, lease,
                                                    memory_order_seq_cst, memory_order_relaxed))
            return reader;
        position = position + 1 == readers->count ? 0 : position + 1;
    }
    return NULL;
}

mid_status mid_read_begin(mid_registry *registry, mid_agent agent, mid_section *section)
{
    if (!section)
        return MID_E_ARGUMENT;
    section->reader = NULL;
    if (!registry)
        return MID_E_ARGUMENT;
    if (agent != MID_NO_AGENT && !agent_find(registry->agents, agent))
        return MID_E_DETACHED;

    uint64_t lease = agent == MID_NO_AGENT ? LEASE_WITHOUT_AGENT : agent;
    struct mid_reader *reader = lease_reader(&registry->readers, lease, section);
    if (caa_unlikely(!reader)) {
        count_up(&registry->busy_sections, 1);
        return MID_E_BUSY;
    }
    uint64_t begun = atomic_load_explicit(&reader->sections_begun, memory_order_relaxed);
    atomic_store_explicit(&reader->sections_begun, begun + 1, memory_order_relaxed);
    ck_epoch_begin(&reader->record, NULL);
    /* Missing from ck 0.7.1. On a weakly ordered CPU the section's loads could otherwise precede
     * its load of the epoch, and hold a block that its epoch says it cannot have seen. */
    ck_pr_fence_load();
    section->reader = reader;
    return MID_OK;
}

void mid_read_end(mid_section *section)
{
    if (!section || !section->reader)
        return;
    struct mid_reader *reader = section->reader;
    section->reader = NULL;
    tsan_release(&reader->registry->readers);
    ck_epoch_end(&reader->record, NULL);
    atomic_store_explicit(&reader->lease, LEASE_FREE, memory_order_release);
}

#include "read/readers.h"

#include "base/hot.h"
#include "base/sanitizers.h"
#include "read/view.h"

#include <string.h>

void midp_readers_init(struct view *view, struct mid_reader *pool, uint32_t count)
{
    struct readers *readers = &view->readers;
    readers->pool = memset(pool, 0, reader_pool_size(count));
    readers->count = count;
    ck_epoch_init(&readers->epoch);
    ck_epoch_register(&readers->epoch, &readers->ticker, NULL);
    for (uint32_t i = 0; i < count; i++) {
        pool[i].header.maker = &midp_calls.maker;
        pool[i].view = view;
        ck_epoch_register(&readers->epoch, &pool[i].record, NULL);
    }
}

static void end_abandoned(ck_epoch_record_t *record)
{
    while (ck_pr_load_uint(&record->active) > 0)
        ck_epoch_end(record, NULL);
}

void midp_readers_recover(struct readers *readers)
{
    for (uint32_t i = 0; i < readers->count; i++) {
        struct mid_reader *reader = &readers->pool[i];
        /* Free readers are not written to, so that the child need not copy their pages. */
        if (reader_lease(reader) == LEASE_FREE || role_is_mine(&reader->thread))
            continue;
        end_abandoned(&reader->record);
        role_leave(&reader->thread);
        atomic_store_explicit(&reader->lease, LEASE_FREE, memory_order_relaxed);
    }
    end_abandoned(&readers->ticker);
    atomic_store_explicit(&readers->ticking, false, memory_order_relaxed);
}

bool midp_readers_any_open(const struct readers *readers, mid_agent agent)
{
    for (uint32_t i = 0; i < readers->count; i++) {
        uint64_t lease = reader_lease(&readers->pool[i]);
        if (lease != LEASE_FREE && (agent == MID_NO_AGENT || lease == agent))
            return true;
    }
    return false;
}

/*
 * Threads' stacks differ, so starting from a stack address tends to give each its own reader. The
 * low bits are left out, so that a nested section gets the next reader, whose page is in the cache.
 */
static inline struct mid_reader *lease_reader(struct readers *readers, uint64_t lease,
                                              const void *stack_address)
{
    uint64_t hash = (((uintptr_t)stack_address >> 16) * UINT64_C(0x9E3779B97F4A7C15)) >> 32;
    uint32_t position = (uint32_t)((hash * readers->count) >> 32);
    for (uint32_t left = readers->count; left > 0; left--) {
        struct mid_reader *reader = &readers->pool[position];
        uint64_t expected = LEASE_FREE;
        /* Pairs with mid_read_end(), which hands the record over, and with slot_is_free(). */
        if (atomic_load_explicit(&reader->lease, memory_order_relaxed) == LEASE_FREE &&
            atomic_compare_exchange_strong_explicit(&reader->lease, &expected, lease,
                                                    memory_order_seq_cst, memory_order_relaxed))
            return reader;
        position = position + 1 == readers->count ? 0 : position + 1;
    }
    return NULL;
}

IN_SAMPLING mid_status midp_read_begin(struct view *view, mid_agent agent, mid_section *section)
{
    if (!section)
        return MID_E_ARGUMENT;
    section->reader = NULL;
    if (!view)
        return MID_E_ARGUMENT;
    if (agent != MID_NO_AGENT && !agent_is_attached(view, agent))
        return MID_E_DETACHED;

    uint64_t lease = agent == MID_NO_AGENT ? LEASE_WITHOUT_AGENT : agent;
    /* A thread that was cancelled inside a section would leave it open for good. */
    const struct cancellation cancellation = cancel_defer();
    struct mid_reader *reader = lease_reader(&view->readers, lease, section);
    if (caa_unlikely(!reader)) {
        count_up(&view->busy_sections, 1);
        cancel_restore(&cancellation);
        return MID_E_BUSY;
    }
    role_take(&reader->thread);
    reader->cancellation = cancellation;
    reader->misses = 0;
    ck_epoch_begin(&reader->record, NULL);
    /* Missing from ck 0.7.1. On a weakly ordered CPU the section's loads could otherwise precede
     * its load of the epoch, and hold a block that its epoch says it cannot have seen. */
    ck_pr_fence_load();
    section->reader = reader;
    return MID_OK;
}

IN_SAMPLING void mid_read_end(mid_section *section)
{
    if (!section || !section->reader)
        return;
    struct mid_reader *reader = section->reader;
    if (IS_FOREIGN(midp_calls, reader)) {
        CALL_OF_MAKER(midp_calls, reader, mid_read_end)(section);
        return;
    }
    section->reader = NULL;
    const struct cancellation cancellation = reader->cancellation;
    const bool is_own_thread = role_is_mine(&reader->thread);
    role_leave(&reader->thread);
    count_up(&reader->view->capture_misses, reader->misses);
    tsan_release(&reader->view->readers);
    ck_epoch_end(&reader->record, NULL);
    atomic_store_explicit(&reader->lease, LEASE_FREE, memory_order_release);
    if (is_own_thread)
        cancel_restore(&cancellation);
}

/* Grace periods, which any thread can advance. readers.h says why two ticks make one. */
#include "base/sanitizers.h"
#include "read/readers.h"

#define GRACE_TICKS 2

uint64_t midp_grace_epoch(struct readers *readers)
{
    /* Pairs with try_tick(): the epoch read next is no older than this one. */
    uint64_t recent = atomic_load_explicit(&readers->wide_epoch, memory_order_acquire);
    return recent + (uint32_t)(ck_epoch_value(&readers->epoch) - (uint32_t)recent);
}

static void try_tick(struct readers *readers)
{
    DEFER_ASYNCHRONOUS_CANCELLATION;
    if (atomic_exchange_explicit(&readers->ticking, true, memory_order_acquire))
        return;
    /* ck leaves the epoch alone when no section is open, so open one. */
    ck_epoch_begin(&readers->ticker, NULL);
    /* Not ck_epoch_poll(), which may reach this through libck's lazily bound PLT. */
    ck_epoch_poll_deferred(&readers->ticker, NULL);
    ck_epoch_end(&readers->ticker, NULL);
    atomic_store_explicit(&readers->wide_epoch, midp_grace_epoch(readers), memory_order_release);
    atomic_store_explicit(&readers->ticking, false, memory_order_release);
}

mid_grace midp_grace_start(struct readers *readers)
{
    /* Pairs with the fence in ck_epoch_begin(): a section either sees what the caller removed as
     * gone, or has an epoch no later than the one read here. */
    ck_pr_fence_memory();
    mid_grace grace = midp_grace_epoch(readers) + GRACE_TICKS;
    /* Sections that begin after this tick do not hold up the next. */
    try_tick(readers);
    return grace;
}

bool midp_grace_poll(struct readers *readers, mid_grace grace)
{
    for (int ticks = 0; midp_grace_epoch(readers) < grace; ticks++) {
        if (ticks == GRACE_TICKS)
            return false;
        try_tick(readers);
    }
    /* Pairs with the fence in ck_epoch_end(): what the caller frees next is no longer read. */
    ck_pr_fence_memory();
    tsan_acquire(readers);
    return true;
}

bool midp_grace_was_started(struct readers *readers, mid_grace grace)
{
    return grace != 0 && grace <= midp_grace_epoch(readers) + GRACE_TICKS;
}

bool midp_grace_is_held_up_by(struct readers *readers, struct mid_reader *reader)
{
    return ck_pr_load_uint(&reader->record.epoch) != ck_epoch_value(&readers->epoch);
}

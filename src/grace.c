/* Grace periods, which any thread can advance. readers.h says why two ticks make one. */
#include "clock.h"
#include "registry.h"
#include "sanitizers.h"

#define GRACE_TICKS 2
#define FIRST_NAP_NS UINT64_C(2000)

static uint64_t current_epoch(struct readers *readers)
{
    /* Pairs with try_tick(): the epoch read next is no older than this one. */
    uint64_t recent = atomic_load_explicit(&readers->wide_epoch, memory_order_acquire);
    return recent + (uint32_t)(ck_epoch_value(&readers->epoch) - (uint32_t)recent);
}

static void try_tick(struct readers *readers)
{
    if (atomic_exchange_explicit(&readers->ticking, true, memory_order_acquire))
        return;
    /* ck leaves the epoch alone when no section is open, so open one. */
    ck_epoch_begin(&readers->ticker, NULL);
    /* Not ck_epoch_poll(), which may reach this through libck's lazily bound PLT. */
    ck_epoch_poll_deferred(&readers->ticker, NULL);
    ck_epoch_end(&readers->ticker, NULL);
    atomic_store_explicit(&readers->wide_epoch, current_epoch(readers), memory_order_release);
    atomic_store_explicit(&readers->ticking, false, memory_order_release);
}

mid_grace midp_grace_start(struct readers *readers)
{
    /* Pairs with the fence in ck_epoch_begin(): a section either sees what the caller removed as
     * gone, or has an epoch no later than the one read here. */
    ck_pr_fence_memory();
    mid_grace grace = current_epoch(readers) + GRACE_TICKS;
    /* Sections that begin after this tick do not hold up the next. */
    try_tick(readers);
    return grace;
}

bool midp_grace_poll(struct readers *readers, mid_grace grace)
{
    for (int ticks = 0; current_epoch(readers) < grace; ticks++) {
        if (ticks == GRACE_TICKS)
            return false;
        try_tick(readers);
    }
    /* Pairs with the fence in ck_epoch_end(): what the caller frees next is no longer read. */
    ck_pr_fence_memory();
    tsan_acquire(readers);
    return true;
}

mid_status mid_synchronize_start(mid_registry *registry, mid_grace *grace)
{
    mid_status status = grace ? midp_check_process(registry) : MID_E_ARGUMENT;
    if (status == MID_OK)
        *grace = midp_grace_start(&registry->readers);
    return status;
}

mid_status mid_synchronize_poll(mid_registry *registry, mid_grace grace)
{
    mid_status status = midp_check_process(registry);
    if (status != MID_OK)
        return status;
    if (grace == 0 || grace > current_epoch(&registry->readers) + GRACE_TICKS)
        return MID_E_INVALID;
    return midp_grace_poll(&registry->readers, grace) ? MID_OK : MID_E_PENDING;
}

mid_status mid_synchronize(mid_registry *registry, uint32_t timeout_ms)
{
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;
    mid_grace grace = midp_grace_start(&registry->readers);
    for (uint64_t nap = FIRST_NAP_NS; !midp_grace_poll(&registry->readers, grace);) {
        if (clock_now_ns() >= deadline)
            return MID_E_TIMEOUT;
        nap = clock_nap(nap, NS_PER_MS);
    }
    return MID_OK;
}

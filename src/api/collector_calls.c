/* Collecting on the host's thread, and waiting for readers. */
#include "api/registry.h"

#include "base/cancel.h"
#include "base/clock.h"

#define FIRST_NAP_NS UINT64_C(2000)

mid_status mid_collect(mid_registry *registry)
{
    PASS_ON(registry, mid_collect, registry);
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    if (!registry->base.doorbell.host_collects)
        return MID_E_UNSUPPORTED;
    DEFER_CANCELLATION; /* for the callbacks */
    midp_lock(&registry->base.lock);
    bool done = midp_collect_for_host(&registry->reclaim.collector);
    midp_unlock(&registry->base.lock);
    return done ? MID_OK : MID_E_PENDING;
}

mid_status mid_synchronize(mid_registry *registry, uint32_t timeout_ms)
{
    PASS_ON(registry, mid_synchronize, registry, timeout_ms);
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    struct readers *readers = &registry->view.readers;
    uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;
    mid_grace grace = midp_grace_start(readers);
    for (uint64_t nap = FIRST_NAP_NS; !midp_grace_poll(readers, grace);) {
        if (clock_now_ns() >= deadline)
            return MID_E_TIMEOUT;
        nap = clock_nap(nap, NS_PER_MS);
    }
    return MID_OK;
}

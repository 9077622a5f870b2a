/* The way into a registry, and the refusal of calls that would deadlock on its mutex. */
#include "api/registry.h"

#include "base/hot.h"
#include "runtime/adopt.h"

mid_status midp_check_process(const mid_registry *registry)
{
    if (!registry)
        return MID_E_ARGUMENT;
    return midp_process_is_child(&registry->base.process) ? MID_E_FORKED : MID_OK;
}

static IN_REGISTERING mid_status check_may_lock(const mid_registry *registry)
{
    mid_status status = midp_check_process(registry);
    if (status == MID_OK && role_is_mine(&registry->base.lock.holder))
        return MID_E_IN_CALLBACK;
    return status;
}

mid_status midp_check_may_wait(const mid_registry *registry)
{
    mid_status status = check_may_lock(registry);
    if (status == MID_OK && is_in_callback(&registry->reclaim.callbacks))
        return MID_E_IN_CALLBACK;
    return status;
}

IN_REGISTERING mid_status midp_enter_without_adopting(mid_registry *registry)
{
    mid_status status = check_may_lock(registry);
    if (status != MID_OK)
        return status;
    midp_lock(&registry->base.lock);
    status = midp_threads_start_missing(&registry->reclaim.threads);
    if (status != MID_OK)
        midp_unlock(&registry->base.lock);
    return status;
}

mid_status midp_enter(mid_registry *registry)
{
    const mid_status status = midp_enter_without_adopting(registry);
    if (status != MID_OK)
        return status;
    /* So that no call need tell a newborn's ID from any other. */
    struct budget budget = unlimited_budget(&registry->base.lock);
    midp_adopt(&registry->runtime, &budget);
    return MID_OK;
}

IN_REGISTERING mid_status midp_leave(mid_registry *registry, mid_status status)
{
    midp_unlock_and_wake(&registry->reclaim.collector);
    return status;
}

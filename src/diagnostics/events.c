/* Switching the allocation events on and off. accounts.c sends them. */
#include "../registry.h"
#include "../sized.h"

mid_status mid_events_start(mid_registry *registry, mid_event_callback *callback, void *context,
                            uint32_t flags, mid_memory *baseline, size_t baseline_size)
{
    if (!callback || (baseline && !size_holds(baseline_size, sizeof *baseline)))
        return MID_E_ARGUMENT;
    if (flags & ~(uint32_t)MID_EVENTS_WITH_STACKS)
        return MID_E_UNSUPPORTED;
    if (flags & MID_EVENTS_WITH_STACKS)
        midp_stacks_prime();
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;

    struct accounts *accounts = &registry->accounts;
    if (baseline)
        sized_write(baseline, baseline_size, &accounts->usage, sizeof *baseline);
    accounts->on_event = callback;
    accounts->event_context = context;
    accounts->events_with_stacks = flags & MID_EVENTS_WITH_STACKS;
    return midp_unlock(registry, MID_OK);
}

mid_status mid_events_stop(mid_registry *registry)
{
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    registry->accounts.on_event = NULL;
    registry->accounts.event_context = NULL;
    return midp_unlock(registry, MID_OK);
}

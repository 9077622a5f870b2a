/* Reading the accounts, following them as events, and checking for leaks. */
#include "../registry.h"
#include "../sanitizers.h"
#include "../sized.h"

const char *mid_tag_name(mid_tag tag)
{
    static const char *const names[] = {
        [MID_TAG_BLOCKS] = "blocks",       [MID_TAG_SYMBOLS] = "symbols",
        [MID_TAG_LINES] = "lines",         [MID_TAG_INDEX] = "index",
        [MID_TAG_DIRECTORY] = "directory", [MID_TAG_READERS] = "readers",
        [MID_TAG_OTHER] = "other",
    };
    return (unsigned)tag < CAA_ARRAY_SIZE(names) ? names[tag] : "unknown";
}

mid_status mid_memory_usage(mid_registry *registry, mid_memory *memory, size_t memory_size)
{
    bool has_room = memory && size_holds(memory_size, sizeof *memory);
    mid_status status = has_room ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_sweep(registry);
    sized_write(memory, memory_size, &registry->accounts.usage, sizeof *memory);
    return midp_unlock(registry, MID_OK);
}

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

mid_status mid_leak_check(mid_registry *registry, bool *leaked)
{
    mid_status status = leaked ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_sweep(registry);
    midp_unlock(registry, MID_OK);
    if (!__lsan_do_recoverable_leak_check)
        return MID_E_UNSUPPORTED;
    *leaked = __lsan_do_recoverable_leak_check() != 0;
    return MID_OK;
}

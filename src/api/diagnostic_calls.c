/* The locking calls that look at a registry. */
#include "api/registry.h"

#include "base/cancel.h"
#include "base/sanitizers.h"
#include "base/sized.h"
#include "base/stacks.h"
#include "diagnostics/report.h"
#include "diagnostics/stats.h"
#include "runtime/sweep.h"

/* What these calls show must include every unload that has returned. */
static mid_status enter_up_to_date(mid_registry *registry)
{
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    struct budget budget = unlimited_budget(&registry->base.lock);
    midp_sweep(&registry->runtime, &budget);
    midp_settle_backlog(&registry->reclaim.holds, &budget);
    return MID_OK;
}

mid_status mid_registry_stats(mid_registry *registry, mid_stats *stats, size_t stats_size)
{
    PASS_ON(registry, mid_registry_stats, registry, stats, stats_size);
    bool has_room = stats && IS_SIZE_OF(mid_stats, stats_size);
    mid_status status = has_room ? enter_up_to_date(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    mid_stats gathered = midp_stats_gather(&registry->reclaim);
    sized_copy(stats, stats_size, &gathered, sizeof gathered);
    return midp_leave(registry, MID_OK);
}

mid_status mid_memory_usage(mid_registry *registry, mid_memory *memory, size_t memory_size)
{
    PASS_ON(registry, mid_memory_usage, registry, memory, memory_size);
    bool has_room = memory && IS_SIZE_OF(mid_memory, memory_size);
    mid_status status = has_room ? enter_up_to_date(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    sized_copy(memory, memory_size, &registry->base.accounts.usage, sizeof *memory);
    return midp_leave(registry, MID_OK);
}

mid_status mid_report_write(mid_registry *registry, mid_report_format format, FILE *out)
{
    PASS_ON(registry, mid_report_write, registry, format, out);
    if (!out || (format != MID_REPORT_TEXT && format != MID_REPORT_JSON))
        return MID_E_ARGUMENT;
    DEFER_CANCELLATION;
    mid_status status = enter_up_to_date(registry);
    if (status != MID_OK)
        return status;
    struct survey *survey;
    status = midp_leave(registry, midp_survey_take(&registry->reclaim, &survey));
    if (status == MID_OK)
        status = midp_report_write(survey, format, out);
    midp_survey_free(survey);
    return status;
}

mid_status mid_events_start(mid_registry *registry, mid_event_callback *callback, void *context,
                            uint32_t flags, mid_memory *baseline, size_t baseline_size)
{
    PASS_ON(registry, mid_events_start, registry, callback, context, flags, baseline,
            baseline_size);
    if (!callback || (baseline && !IS_SIZE_OF(mid_memory, baseline_size)))
        return MID_E_ARGUMENT;
    if (flags & ~(uint32_t)MID_EVENTS_WITH_STACKS)
        return MID_E_UNSUPPORTED;
    if (flags & MID_EVENTS_WITH_STACKS)
        midp_stacks_prime();
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;

    struct accounts *accounts = &registry->base.accounts;
    if (baseline)
        sized_copy(baseline, baseline_size, &accounts->usage, sizeof *baseline);
    accounts->on_event = callback;
    accounts->event_context = context;
    accounts->events_with_stacks = flags & MID_EVENTS_WITH_STACKS;
    return midp_leave(registry, MID_OK);
}

mid_status mid_events_stop(mid_registry *registry)
{
    PASS_ON(registry, mid_events_stop, registry);
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    registry->base.accounts.on_event = NULL;
    registry->base.accounts.event_context = NULL;
    return midp_leave(registry, MID_OK);
}

mid_status mid_leak_check(mid_registry *registry, bool *leaked)
{
    PASS_ON(registry, mid_leak_check, registry, leaked);
    mid_status status = leaked ? enter_up_to_date(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_leave(registry, MID_OK);
    if (!__lsan_do_recoverable_leak_check)
        return MID_E_UNSUPPORTED;
    DEFER_CANCELLATION;
    *leaked = __lsan_do_recoverable_leak_check() != 0;
    return MID_OK;
}

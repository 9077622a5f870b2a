#include "diagnostics/stats.h"

mid_stats midp_stats_gather(const struct reclaim *reclaim)
{
    const struct holds *holds = &reclaim->holds;
    const struct runtime *runtime = holds->runtime;
    const struct runtime_counts *counts = &runtime->counts;
    const mid_memory *usage = &runtime->accounts->usage;
    return (mid_stats){
        .live_loaders = counts->live_loaders,
        .live_classes = counts->live_classes,
        .unloaded_classes = counts->unloaded_classes,
        .freed_classes = counts->freed_classes,
        .live_blocks = counts->live_blocks,
        .unloaded_blocks = counts->unloaded_blocks,
        .stale_blocks = counts->stale_blocks,
        .freed_blocks = counts->freed_blocks,
        .live_methods = counts->live_methods,
        .unloaded_methods = counts->unloaded_methods,
        .stale_methods = counts->stale_methods,
        .freed_methods = counts->freed_methods,
        .live_bytes = usage->by_use[MID_USE_LIVE],
        .unloaded_bytes = usage->by_use[MID_USE_UNLOADED],
        .stale_bytes = usage->by_use[MID_USE_STALE],
        .freed_bytes = counts->freed_bytes,
        .total_bytes = usage->total,
        .held_blocks = holds->held_blocks,
        .held_bytes = held_bytes(holds),
        .evicted_blocks = holds->evicted_blocks,
        .replaced_methods = counts->replaced_methods,
        .capture_misses = read_counter(&runtime->view->capture_misses),
        .stale_resolves = read_counter(&runtime->view->stale_resolves),
        .busy_sections = read_counter(&runtime->view->busy_sections),
        .retired_entries = runtime->blocks.retired,
        .agents = (uint64_t)__builtin_popcount(reclaim->agents.attached),
        .agents_without_callback = (uint64_t)__builtin_popcount(reclaim->agents.gate_closers),
        .max_blocks = runtime->blocks.end_limit - VALUE_FIRST_INDEX,
        .slowed_calls = reclaim->pace.slowed_calls,
        .sighted_methods = counts->sighted_methods,
        .failed_sightings = read_counter(&runtime->view->nursery.failures),
    };
}

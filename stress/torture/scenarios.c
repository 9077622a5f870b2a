#include "scenarios.h"

#include "ballast.h"
#include "options.h"
#include "script.h"
#include "table.h"
#include "trouble.h"

#define EVERY_SITUATION                                                                            \
    (MEETS(LIVE_ANSWERS) | MEETS(UNLOADED_ANSWERS) | MEETS(CAPTURED_FRAMES) |                      \
     MEETS(SIGNALS_IN_LIBRARY) | MEETS(NOTICES) | MEETS(CALLBACKS))
#define EVERY_RECLAIM_SITUATION (MEETS(METHODS_RECLAIMED) | MEETS(STALE_ANSWERS))

const struct scenario scenarios[] = {
    {
        .name = "steady",
        .summary = "two well-behaved agents whose profiles overlap; one pins",
        .agents = {{.habit = FLUSHES}, {.habit = FLUSHES, .pins = true}},
        .situation = MEETS(LOADER_UNLOADS) | MEETS(RACED_UNLOADS) | MEETS(RACED_ADDS) |
                     MEETS(REBINDS) | MEETS(RETIRES) | MEETS(REUSED_HANDLES) | MEETS(LINE_DROPS) |
                     MEETS(ALL_LIVE_BATCHES),
        .reclaim_situation = MEETS(SAVED_BY_HOLD) | MEETS(SAVED_BY_PIN),
    },
    {
        .name = "no-callback",
        .summary = "an agent without a callback closes and opens the gate",
        .agents = {{.habit = FLUSHES}, {.habit = HAS_NO_CALLBACK, .longest_visit = 24}},
        .situation = MEETS(DETACHES),
        .reclaim_situation = MEETS(SAVED_BY_GATE),
    },
    {
        .name = "forget",
        .summary = "an agent releases every block and resolves its IDs anyway",
        .agents = {{.habit = FORGETS}},
        .reclaim_situation = MEETS(FORGOTTEN_STALE),
    },
    {
        .name = "never-release",
        .summary = "an agent holds what it captured for ever",
        .agents = {{.habit = NEVER_RELEASES}, {.habit = FLUSHES}},
        .grows_for_ever = true,
        .reclaim_situation = MEETS(SAVED_BY_HOLD),
    },
    {
        .name = "held-limit",
        .summary = "the same under a limit on held bytes, with pins and a gate that closes",
        .reclaim_only = true,
        .registry = {.held_bytes_limit = 16 << 10},
        .agents = {{.habit = NEVER_RELEASES, .pins = true},
                   {.habit = HAS_NO_CALLBACK, .longest_visit = 8}},
        .situation = MEETS(EVICTED_BLOCKS),
        .reclaim_situation = MEETS(SAVED_BY_PIN) | MEETS(SAVED_BY_GATE),
    },
    {
        .name = "release-twice",
        .summary = "an agent repeats, reorders and abandons its tickets",
        .agents = {{.habit = RELEASES_TWICE}},
        .situation = MEETS(REPEATED_RELEASES),
        /* The only agent held all that it kept, so only a release can make that stale. */
        .reclaim_situation = MEETS(SAVED_BY_HOLD) | MEETS(FORGOTTEN_STALE),
    },
    {
        .name = "stall-reader",
        .summary = "readers sleep in their sections, then use what they resolved",
        .agents = {{.habit = FLUSHES}},
        .readers_stall = true,
        .situation = MEETS(UNLOADS_IN_STALL),
    },
    {
        .name = "stall-callback",
        .summary = "an agent sleeps in its callback; the runtime's notices must go on",
        .agents = {{.habit = FLUSHES, .stalls_in_callback = true}, {.habit = FLUSHES}},
        .situation = MEETS(NOTICES_IN_STALL),
    },
    {
        .name = "attach-storm",
        .summary = "six agents attach and detach without a pause",
        .agents = {{.habit = FLUSHES, .longest_visit = 1},
                   {.habit = FLUSHES, .longest_visit = 8, .pins = true},
                   {.habit = FLUSHES, .longest_visit = 4, .stalls_in_callback = true},
                   {.habit = NEVER_RELEASES, .longest_visit = 8},
                   {.habit = FORGETS, .longest_visit = 2},
                   {.habit = HAS_NO_CALLBACK, .longest_visit = 2}},
        .situation = MEETS(DETACHES) | MEETS(LATE_SAMPLES),
    },
    {
        .name = "garbage",
        .summary = "random words, addresses and damaged IDs are resolved and marked",
        .agents = {{.habit = FLUSHES}},
        .trouble = resolve_garbage,
        .situation = MEETS(INVALID_ANSWERS),
    },
    {
        .name = "reader-pool",
        .summary = "one thread takes every read section of a small pool",
        .registry = {.readers = SMALL_POOL},
        .agents = {{.habit = FLUSHES}},
        .trouble = exhaust_readers,
        .situation = MEETS(BUSY_SECTIONS),
    },
    {
        .name = "generation-wrap",
        .summary = "generations wrap and run out, until the registry is full",
        .reclaim_only = true,
        .registry = {.max_blocks = 2048, .generations = 4, .seed = MID_MAX_GENERATIONS - 2},
        .agents = {{.habit = FORGETS}},
        .situation = MEETS(RETIRED_ENTRIES) | MEETS(FULL_REGISTRIES) | MEETS(FORGOTTEN_STALE),
    },
    {
        .name = "thread-churn",
        .summary = "signals land on threads that are just starting or ending",
        .agents = {{.habit = FLUSHES}},
        .trouble = signal_short_thread,
        .situation = MEETS(SIGNALS_AT_THREAD_START) | MEETS(SIGNALS_AT_THREAD_END),
    },
    {
        .name = "host-collects",
        .summary = "two host threads collect, only when told to; a callback stalls one",
        .registry = {.flags = MID_HOST_COLLECTS},
        .agents = {{.habit = FLUSHES, .stalls_in_callback = true}, {.habit = FLUSHES}},
        .situation = MEETS(WAKEUPS) | MEETS(NOTICES_IN_STALL),
    },
    {
        .name = "provoke-stale",
        .summary = "MID_PROVOKE_STALE, with stalled readers and an agent that forgets",
        .reclaim_only = true,
        .registry = {.flags = MID_PROVOKE_STALE},
        .agents = {{.habit = FORGETS}, {.habit = FLUSHES}},
        .readers_stall = true,
        .situation = MEETS(FORGOTTEN_STALE) | MEETS(UNLOADS_IN_STALL),
        .reclaim_situation = MEETS(SAVED_BY_HOLD),
    },
    {
        .name = "fork",
        .summary = "forked children read and unload, and find the other threads' sections ended",
        .agents = {{.habit = FLUSHES}},
        .trouble = fork_child,
        .situation = MEETS(FORKS),
    },
    {
        .name = "large-loader",
        .summary = "loaders that take many slices to collect, while all else goes on",
        .agents = {{.habit = FLUSHES, .pins = true}, {.habit = FLUSHES, .longest_visit = 4}},
        .trouble = unload_ballast,
        .situation = MEETS(LARGE_UNLOADS) | MEETS(DETACHES),
        .reclaim_situation = MEETS(SAVED_BY_HOLD),
    },
    {
        .name = "first-sight",
        .summary = "threads and signals race to sight methods whose handles are reused",
        .agents = {{.habit = FLUSHES, .pins = true},
                   {.habit = HAS_NO_CALLBACK, .longest_visit = 4}},
        .trouble = run_scripts,
        .reserved_methods = 256,
        .situation = MEETS(SIGNALS_IN_SIGHTING) | MEETS(TWIN_IDS) | MEETS(REPLACED_SCRIPTS) |
                     MEETS(SIGHTED_CLASSES),
        .reclaim_situation = MEETS(SAVED_SCRIPTS) | MEETS(LAST_NOTICES),
    },
    {
        .name = "empty-reserve",
        .summary = "the same with a reserve of four methods, refilled by a host when woken",
        .reclaim_only = true,
        .registry = {.flags = MID_HOST_COLLECTS | MID_PROVOKE_STALE},
        .agents = {{.habit = FLUSHES}, {.habit = HAS_NO_CALLBACK, .longest_visit = 8}},
        .trouble = run_scripts,
        .reserved_methods = 4,
        .situation = MEETS(SIGNALS_IN_SIGHTING) | MEETS(FAILED_SIGHTINGS) | MEETS(REPLACED_SCRIPTS),
        .reclaim_situation = MEETS(SAVED_SCRIPTS) | MEETS(LAST_NOTICES),
    },
    {
        .name = "table",
        .summary = "threads and signals add to a small table of samples, whose flushes may stop",
        .agents = {{.habit = FORGETS}},
        .trouble = flush_table,
        .has_table = true,
        .situation = MEETS(STOPPED_FLUSHES) | MEETS(FULL_TABLES),
        .reclaim_situation = MEETS(FLUSHED_NAMES_SAVED) | MEETS(KEPT_NAMES_SAVED),
    },
    {0},
};

const char *scenario_lacks(const struct scenario *scenario)
{
    uint64_t needed = EVERY_SITUATION | scenario->situation;
    if (options.reclaim)
        needed |= EVERY_RECLAIM_SITUATION | scenario->reclaim_situation;
    for (enum counter counter = 0; counter < COUNTER_KINDS; counter++) {
        if ((needed & MEETS(counter)) && counted(counter) == 0)
            return counter_name(counter);
    }
    return NULL;
}

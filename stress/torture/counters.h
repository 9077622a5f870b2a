/* What a scenario has done and met. Signal-safe. */
#ifndef STRESS_COUNTERS_H
#define STRESS_COUNTERS_H

#include <stdint.h>

#define COUNTERS(X)                                                                                \
    X(CHECKED_RESOLVES, "checked_resolves")                                                        \
    X(LIVE_ANSWERS, "live_answers")                                                                \
    X(UNLOADED_ANSWERS, "unloaded_answers")                                                        \
    X(STALE_ANSWERS, "stale_answers")                                                              \
    X(INVALID_ANSWERS, "invalid_answers")                                                          \
    X(HANDLE_ANSWERS, "handle_only_answers")                                                       \
    X(ALL_LIVE_BATCHES, "all_live_handle_batches")                                                 \
    X(CAPTURED_FRAMES, "captured_frames")                                                          \
    X(SIGNALS, "signals")                                                                          \
    X(SIGNALS_IN_LIBRARY, "signals_in_library")                                                    \
    X(SIGNALS_AT_THREAD_START, "signals_at_thread_start")                                          \
    X(SIGNALS_AT_THREAD_END, "signals_at_thread_end")                                              \
    X(METHODS_REGISTERED, "methods_registered")                                                    \
    X(METHODS_RECLAIMED, "methods_reclaimed")                                                      \
    X(NOTICES, "metadata_notices")                                                                 \
    X(LAST_NOTICES, "names_notices")                                                               \
    X(CALLBACKS, "unload_callbacks")                                                               \
    X(LOADER_UNLOADS, "loader_unloads")                                                            \
    X(LARGE_UNLOADS, "large_loader_unloads")                                                       \
    X(RACED_UNLOADS, "raced_unloads")                                                              \
    X(RACED_ADDS, "raced_adds")                                                                    \
    X(REBINDS, "rebinds")                                                                          \
    X(RETIRES, "retires")                                                                          \
    X(REUSED_HANDLES, "reused_handles")                                                            \
    X(LINE_DROPS, "line_drops")                                                                    \
    X(SAVED_BY_HOLD, "names_saved_by_hold")                                                        \
    X(SAVED_BY_PIN, "names_saved_by_pin")                                                          \
    X(SAVED_BY_GATE, "names_saved_by_gate")                                                        \
    X(FORGOTTEN_STALE, "forgotten_ids_found_stale")                                                \
    X(REPEATED_RELEASES, "repeated_releases")                                                      \
    X(EVICTED_BLOCKS, "evicted_blocks")                                                            \
    X(UNLOADS_IN_STALL, "unloads_in_stalled_section")                                              \
    X(NOTICES_IN_STALL, "notices_in_stalled_callback")                                             \
    X(DETACHES, "detaches")                                                                        \
    X(LATE_SAMPLES, "samples_after_detach")                                                        \
    X(BUSY_SECTIONS, "busy_sections")                                                              \
    X(RETIRED_ENTRIES, "retired_entries")                                                          \
    X(FULL_REGISTRIES, "refused_at_limit")                                                         \
    X(WAKEUPS, "host_wakeups")                                                                     \
    X(SIGHTED_METHODS, "sighted_methods")                                                          \
    X(SIGHTED_CLASSES, "sighted_classes")                                                          \
    X(FAILED_SIGHTINGS, "failed_sightings")                                                        \
    X(SIGNALS_IN_SIGHTING, "signals_in_first_sight")                                               \
    X(TWIN_IDS, "second_ids_of_a_method")                                                          \
    X(REPLACED_SCRIPTS, "checked_replacements")                                                    \
    X(SAVED_SCRIPTS, "sighted_names_saved")                                                        \
    X(FLUSHED_NAMES_SAVED, "flushed_names_saved")                                                  \
    X(KEPT_NAMES_SAVED, "kept_names_saved")                                                        \
    X(STOPPED_FLUSHES, "stopped_flushes")                                                          \
    X(FULL_TABLES, "flushes_of_a_full_table")                                                      \
    X(FORKS, "forks")                                                                              \
    X(REGISTRIES, "registries")

#define COUNTER_ENUMERATOR(counter, name) counter,
enum counter {
    COUNTERS(COUNTER_ENUMERATOR) COUNTER_KINDS
};

#define MEETS(counter) (UINT64_C(1) << (counter))

struct counts {
    uint64_t of[COUNTER_KINDS];
};

void count(enum counter counter, uint64_t amount);
uint64_t counted(enum counter counter);
const char *counter_name(enum counter counter);

/* Gives this thread counters of its own, so that counting does not slow the readers. */
void counters_join(void);

/* Returns the counts, and starts again from 0. */
struct counts counters_take(void);

#endif

/* The few lines that say how far a profile can be trusted. Most are totals since the start. */
#include "session.h"

#include "base/message.h"
#include "base/nanoseconds.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define LOADERS_SHOWN 10
#define COLLECTOR_WAIT_MS 200

/* A gap in the CPU time gets a line if it is larger than both of these. */
#define LARGE_GAP_SHARE 0.05
#define LARGE_GAP_INTERVALS 20

static uint64_t total(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void say_rate(const struct session *session, uint64_t lost)
{
    const struct recorder *recorder = &session->recorder;
    const uint64_t samples = total(&recorder->in_stacks),
                   interval_ns = session->options.interval_ns;
    const double seconds =
        seconds_of(session->options.alloc_bytes ? now_ns() - session->start_ns
                                                : (samples + lost) * interval_ns);
    const double rate = samples ? (double)total(&recorder->stacks) / seconds : 0;
    if (session->options.alloc_bytes)
        say("%" PRIu64 " samples in %.1f s: %.0f a second", samples, seconds, rate);
    else
        say("%" PRIu64 " samples in %.1f s of Java threads' CPU time, from %" PRIu64
            " stacks: %.0f a second, of %.0f asked",
            samples, seconds, total(&recorder->stacks), rate, 1 / seconds_of(interval_ns));
}

static void say_cpu_time(const struct session *session, uint64_t lost)
{
    const struct recorder *recorder = &session->recorder;
    const double interval = seconds_of(session->options.interval_ns);
    const uint64_t not_kept = total(&recorder->lost[LOSS_BUSY]) +
                              total(&recorder->lost[LOSS_NO_MEMORY]) +
                              session->profile.totals.dropped;
    const uint64_t counted = total(&recorder->in_stacks) + total(&recorder->in_jvm) + lost;
    const double process = seconds_of(session->end_cpu_ns - session->start_cpu_ns);
    const double kept = (double)(counted - not_kept) * interval, gap = process - kept;
    say("the profile has %.2f s of the process's %.2f s of CPU time, %.2f s of it under [JVM]",
        kept, process, (double)total(&recorder->in_jvm) * interval);
    if (gap > LARGE_GAP_SHARE * process && gap > LARGE_GAP_INTERVALS * interval)
        say("%.2f s are missing: %.2f s of lost samples, and any rest by chance, since each "
            "thread's time is rounded up or down to whole intervals",
            gap, (double)not_kept * interval);
}

static void say_samples(const struct session *session)
{
    char causes[LOSS_KINDS * 48] = "", *end = causes;
    uint64_t lost = 0;
    for (int loss = 0; loss < LOSS_KINDS; loss++) {
        const uint64_t count = total(&session->recorder.lost[loss]);
        if (count)
            end += sprintf(end, "%s %" PRIu64 " %s", lost ? "," : ":", count, loss_names[loss]);
        lost += count;
    }
    say_rate(session, lost);
    say("%" PRIu64 " samples lost%s", lost, causes);
    const uint64_t skipped = total(&session->recorder.skipped);
    if (skipped)
        say("sampling backed off %" PRIu64 " times, to stay within %d%% of a thread's time; the "
            "thread's other stacks weigh more for it",
            skipped, SAMPLING_PERCENT);
    if (!session->options.alloc_bytes)
        say_cpu_time(session, lost);
}

static void say_frames(const struct session *session)
{
    const struct jvm_profile *profile = &session->profile;
    const struct options *options = &session->options;
    const uint64_t *frames = options->alloc_bytes ? profile->totals.stacks_by_worst_state
                                                  : profile->totals.frames_by_state;
    const char *unit = options->alloc_bytes ? "bytes" : "samples";
    say("frames%s: %" PRIu64 " live, %" PRIu64 " unloaded, %" PRIu64 " stale, %" PRIu64 " unknown",
        options->live          ? " (this file's bytes, by each stack's worst frame)"
        : options->alloc_bytes ? " (bytes, by each stack's worst frame)"
                               : "",
        frames[MID_LIVE], frames[MID_UNLOADED], frames[MID_STALE], frames[MID_INVALID]);
    if (frames[MID_INVALID])
        say("the unknown frames' methods could not be registered in time%s",
            recorder_stats(&session->recorder).hotspot ? ""
                                                       : ", or are old versions of redefined ones");
    if (profile->totals.truncated)
        say("stacks of %" PRIu64 " %s were cut to %" PRIu64 " frames", profile->totals.truncated,
            unit, session->options.cut_depth);
    if (profile->totals.without_callers)
        say("stacks of %" PRIu64 " %s lack the callers that a virtual thread had left in the heap",
            profile->totals.without_callers, unit);
    if (profile->totals.inexact)
        say("stacks of %" PRIu64 " %s end [somewhere_in] a method that was compiled before the "
            "profiling; start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints "
            "to see what is inlined there",
            profile->totals.inexact, unit);
    if (profile->totals.dropped)
        say("stacks of %" PRIu64 " %s did not fit in the profile", profile->totals.dropped, unit);
    if (session->filtered_out)
        say("include= and exclude= left %" PRIu64 " %s out of this file", session->filtered_out,
            unit);
}

static void say_owners(const mid_hotspot *hotspot)
{
    mid_hotspot_stats stats;
    if (mid_hotspot_get_stats(hotspot, &stats, sizeof stats) != MID_OK)
        return;
    say("loaders and hidden classes: %" PRIu64 " registered, %" PRIu64 " unloaded, %" PRIu64
        " failed",
        stats.registered_loaders + stats.registered_hidden_classes,
        stats.unloaded_loaders + stats.unloaded_hidden_classes, stats.failures);
    if (stats.frames_without_loader)
        say("%" PRIu64 " frames had no known loader, so their names are never freed",
            stats.frames_without_loader);
}

static void say_classes(const mid_jvmti *binding)
{
    mid_jvmti_stats stats;
    if (mid_jvmti_get_stats(binding, &stats, sizeof stats) != MID_OK)
        return;
    say("classes: %" PRIu64 " registered, %" PRIu64 " unloaded, %" PRIu64 " failed",
        stats.registered_classes, stats.unloaded_classes, stats.failures);
    if (stats.classes_without_lines)
        say("%" PRIu64 " classes have no lines: they may have changed",
            stats.classes_without_lines);
}

/* The flush has just released its holds, and those names would show as retained for a moment. */
static bool get_settled_stats(const struct session *session, mid_stats *stats)
{
    const struct options *options = &session->options;
    for (int waited_ms = 0;; waited_ms++) {
        if (mid_registry_stats(session->recorder.registry, stats, sizeof *stats) != MID_OK)
            return false;
        const bool frees = !options->retain && !stats->agents_without_callback;
        /* With `live` some of the unheld ones are pinned. */
        const bool has_unheld = !options->live && stats->unloaded_blocks > stats->held_blocks;
        if (!frees || (!has_unheld && !stats->stale_blocks) || waited_ms == COLLECTOR_WAIT_MS)
            return true;
        usleep(1000);
    }
}

static void say_memory(const struct session *session)
{
    mid_stats registry;
    if (!get_settled_stats(session, &registry))
        return;
    say("methods: %" PRIu64 " live, %" PRIu64 " retained, %" PRIu64 " freed", registry.live_methods,
        registry.unloaded_methods + registry.stale_methods, registry.freed_methods);
    say("bytes: %" PRIu64 " live, %" PRIu64 " retained, %" PRIu64 " freed, %" PRIu64
        " registry, %zu agent",
        registry.live_bytes, registry.unloaded_bytes + registry.stale_bytes, registry.freed_bytes,
        registry.total_bytes, session->peak_table_bytes);
}

static void say_live_loaders(const struct loader_list *list)
{
    if (list->count)
        say("live loaders, beside the JDK's: %zu", list->count);
    for (size_t i = 0; i < list->count && i < LOADERS_SHOWN; i++) {
        const struct loader *loader = &list->loaders[i];
        say("  %s: %.0f s old, %" PRIu64 " %s, in %.1f%% of this file", loader->mark,
            seconds_of(loader->age_ns), loader->classes, loader->classes == 1 ? "class" : "classes",
            100 * loader->share);
    }
    if (list->count > LOADERS_SHOWN)
        say("  and %zu more, which report= lists", list->count - LOADERS_SHOWN);
    if (list->classes_of_unknown_loaders)
        say("%" PRIu64 " classes are of loaders that are not registered, and so not listed",
            list->classes_of_unknown_loaders);
}

void session_summarize(struct session *session, const struct loader_list *loaders)
{
    say_samples(session);
    say_frames(session);
    const mid_jvm_stats parts = recorder_stats(&session->recorder);
    say_owners(parts.hotspot);
    say_classes(parts.jvmti);
    say_memory(session);
    say_live_loaders(loaders);
}

/* The few lines that say how far a profile can be trusted. All are totals since the start. */
#include "session.h"

#include "message.h"
#include "nanoseconds.h"

#include <inttypes.h>

static uint64_t total(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Every tick of a timer, whether or not it gave a sample, is one interval of CPU time. */
static void say_rate(const struct session *session, uint64_t stored, uint64_t lost)
{
    const struct options *options = &session->options;
    const double asked = (double)NS_PER_SECOND / (double)options->interval_ns;
    const double seconds = options->alloc_bytes
                               ? (double)(now_ns() - session->start_ns) / NS_PER_SECOND
                               : (double)(stored + lost) / asked;
    const double rate = stored ? (double)stored / seconds : 0;
    if (options->alloc_bytes)
        say("%" PRIu64 " samples in %.1f s: %.0f a second", stored, seconds, rate);
    else
        say("%" PRIu64 " samples in %.1f s of CPU time: %.0f a second, of %.0f asked", stored,
            seconds, rate, asked);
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
    say_rate(session, total(&session->recorder.stored), lost);
    say("%" PRIu64 " samples lost%s", lost, causes);
}

static void say_frames(const struct session *session)
{
    const struct profile *profile = &session->profile;
    const char *unit = session->options.alloc_bytes ? "bytes" : "samples";
    say("frames%s: %" PRIu64 " live, %" PRIu64 " unloaded, %" PRIu64 " stale, %" PRIu64 " unknown",
        session->options.alloc_bytes ? " (weighted by bytes)" : "", profile->frames[MID_LIVE],
        profile->frames[MID_UNLOADED], profile->frames[MID_STALE], profile->frames[MID_INVALID]);
    if (profile->truncated)
        say("stacks of %" PRIu64 " %s were cut to %d frames", profile->truncated, unit, MAX_DEPTH);
    if (profile->without_callers)
        say("stacks of %" PRIu64 " %s lack the callers that a virtual thread had left in the heap",
            profile->without_callers, unit);
    if (profile->dropped)
        say("stacks of %" PRIu64 " %s did not fit in the profile", profile->dropped, unit);
}

static void say_loaders(const mid_hotspot *hotspot)
{
    mid_hotspot_stats stats;
    if (mid_hotspot_get_stats(hotspot, &stats, sizeof stats) != MID_OK)
        return;
    say("loaders and hidden classes: %" PRIu64 " registered, %" PRIu64 " unloaded, %" PRIu64
        " failed",
        stats.registered_loaders + stats.registered_hidden_classes,
        stats.unloaded_loaders + stats.unloaded_hidden_classes, stats.failures);
    if (stats.frames_without_id)
        say("%" PRIu64 " frames are unknown: their methods could not be registered in time",
            stats.frames_without_id);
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

static void say_memory(const struct session *session)
{
    mid_stats registry;
    if (mid_registry_stats(session->recorder.registry, &registry, sizeof registry) != MID_OK)
        return;
    say("methods: %" PRIu64 " live, %" PRIu64 " retained, %" PRIu64 " freed", registry.live_methods,
        registry.unloaded_methods + registry.stale_methods, registry.freed_methods);
    say("bytes: %" PRIu64 " live, %" PRIu64 " retained, %" PRIu64 " freed, %" PRIu64
        " registry, %zu agent",
        registry.live_bytes, registry.unloaded_bytes + registry.stale_bytes, registry.freed_bytes,
        registry.total_bytes, session->peak_table_bytes);
}

void session_summarize(struct session *session)
{
    say_samples(session);
    say_frames(session);
    say_loaders(session->recorder.hotspot);
    say_classes(session->recorder.binding);
    say_memory(session);
}

/* methodid-stress: runs each scenario for its share of the time, and until it has its effect. */
#include "agent.h"
#include "audit.h"
#include "crash.h"
#include "report.h"
#include "round.h"
#include "timing.h"

#include <stdio.h>
#include <unistd.h>

#define WATCH_INTERVAL_US 20000

/* Where nothing may be freed, a long run goes on with a new registry. */
#define LARGEST_REGISTRY_BYTES (256u << 20)

struct run {
    struct result result;
    double began, planned_seconds;
};

static uint64_t rss_bytes(void)
{
    unsigned long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    int error = errno;
    if (file) {
        error = fscanf(file, "%*u %lu", &pages) == 1 ? 0 : EIO;
        fclose(file);
    }
    require(error, "read /proc/self/statm");
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void note_memory(struct run *run, uint64_t registry_bytes)
{
    double share = run->result.seconds / run->planned_seconds;
    struct memory_span *span =
        &run->result.memory[share < 1 ? (size_t)(share * MEMORY_SPANS) : MEMORY_SPANS - 1];
    uint64_t rss = rss_bytes();
    span->until_seconds = run->result.seconds;
    span->rss_bytes = rss > span->rss_bytes ? rss : span->rss_bytes;
    if (registry_bytes > span->registry_bytes)
        span->registry_bytes = registry_bytes;
}

static bool is_finished(const struct run *run)
{
    const char *lacking = scenario_lacks(world.scenario);
    if (lacking && run->result.seconds > run->planned_seconds + options.patience)
        violated(SITUATION_NOT_MET, "this counter stayed at 0", lacking);
    return !lacking && run->result.seconds >= run->planned_seconds;
}

static bool is_used_up(const mid_stats *stats)
{
    uint32_t entries = world.scenario->registry.max_blocks;
    bool too_large = stats->total_bytes > LARGEST_REGISTRY_BYTES;
    if (too_large && options.reclaim && !world.scenario->grows_for_ever)
        violated(MEMORY_GROWTH, "the registry keeps growing, though its agents let go", "");
    return too_large || (entries > 0 && stats->retired_entries == entries);
}

/* True if the scenario is finished; false if it needs another registry. */
static bool watch_round(struct run *run)
{
    for (;;) {
        nap(WATCH_INTERVAL_US);
        watchdog_beat();
        mid_stats stats = audit_stats();
        run->result.seconds = seconds_now() - run->began;
        note_memory(run, stats.total_bytes);
        report_progress(run->result.seconds, stats.total_bytes);
        if (is_finished(run))
            return true;
        if (is_used_up(&stats))
            return false;
    }
}

static void run_scenario(const struct scenario *scenario, double seconds)
{
    struct run run = {
        .result.scenario = scenario, .began = seconds_now(), .planned_seconds = seconds};
    struct random seeds = {options.seed};
    world.scenario = scenario;
    watchdog_start();
    for (bool finished = false; !finished; round_finish(&seeds)) {
        round_start(&seeds);
        finished = watch_round(&run);
    }
    watchdog_stop();
    run.result.counts = counters_take();
    report_result(&run.result);
}

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    if (options.crash)
        crash_on_purpose();
    unsigned selected = 0;
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
        selected += options_select(scenario);

    handle_signal(SIGPROF, on_profiling_signal);
    report_start();
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
        if (options_select(scenario))
            run_scenario(scenario, options.seconds / selected);
    }
    report_success();
    return 0;
}

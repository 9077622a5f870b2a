#include "report.h"

#include "options.h"
#include "threads.h"
#include "world.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_RESULTS 32
#define MIB (1024.0 * 1024.0)

/* The watchdog may report while the main thread does. */
static pthread_mutex_t output = PTHREAD_MUTEX_INITIALIZER;
static struct result results[MAX_RESULTS];
static size_t result_count;
static struct counts totals;

static void begin_output(void)
{
    pthread_mutex_lock(&output);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void end_output(void)
{
    require(fflush(stdout) == 0 ? 0 : errno, "write the results");
    pthread_mutex_unlock(&output);
}

void report_start(void)
{
    if (options.json)
        return;
    printf("seed %" PRIu64 ", %s mode, %u runtime and %u reading threads\n", options.seed,
           options.reclaim ? "reclaim" : "retain", options.threads, options.threads);
    printf("%-16s %8s %17s %18s %10s %13s %8s\n", "scenario", "seconds", "checked resolves",
           "methods reclaimed", "signals", "registry MiB", "RSS MiB");
    fflush(stdout);
}

void report_progress(double seconds, uint64_t registry_bytes)
{
    if (!isatty(STDERR_FILENO))
        return;
    begin_output();
    fprintf(stderr, "%-16s %8.1f %17" PRIu64 " %18" PRIu64 " %10" PRIu64 " %13.1f",
            world.scenario->name, seconds, counted(CHECKED_RESOLVES), counted(METHODS_RECLAIMED),
            counted(SIGNALS), (double)registry_bytes / MIB);
    end_output();
}

static void print_row(const struct result *result)
{
    uint64_t registry_bytes = 0, rss_bytes = 0;
    for (const struct memory_span *span = result->memory; span < result->memory + MEMORY_SPANS;
         span++) {
        registry_bytes =
            span->registry_bytes > registry_bytes ? span->registry_bytes : registry_bytes;
        rss_bytes = span->rss_bytes > rss_bytes ? span->rss_bytes : rss_bytes;
    }
    const uint64_t *of = result->counts.of;
    printf("%-16s %8.1f %17" PRIu64 " %18" PRIu64 " %10" PRIu64 " %13.1f %8.1f\n",
           result->scenario->name, result->seconds, of[CHECKED_RESOLVES], of[METHODS_RECLAIMED],
           of[SIGNALS], (double)registry_bytes / MIB, (double)rss_bytes / MIB);
}

static void print_details(const struct result *result)
{
    printf("\n%14s %13s %8s\n", "until second", "registry MiB", "RSS MiB");
    for (const struct memory_span *span = result->memory; span < result->memory + MEMORY_SPANS;
         span++) {
        if (span->until_seconds > 0)
            printf("%14.1f %13.1f %8.1f\n", span->until_seconds, (double)span->registry_bytes / MIB,
                   (double)span->rss_bytes / MIB);
    }
    printf("\n");
    for (enum counter counter = 0; counter < COUNTER_KINDS; counter++) {
        if (result->counts.of[counter] > 0)
            printf("%14" PRIu64 " %s\n", result->counts.of[counter], counter_name(counter));
    }
}

void report_result(const struct result *result)
{
    begin_output();
    require(result_count < MAX_RESULTS ? 0 : ENOBUFS, "keep a result");
    results[result_count++] = *result;
    for (enum counter counter = 0; counter < COUNTER_KINDS; counter++)
        totals.of[counter] += result->counts.of[counter];
    if (!options.json)
        print_row(result);
    if (!options.json && options.scenario)
        print_details(result);
    end_output();
}

void report_success(void)
{
    begin_output();
    if (options.json)
        write_json(results, result_count, &totals, NULL, NULL);
    else
        printf("\nno violation in %" PRIu64 " checked resolves, %" PRIu64
               " methods reclaimed and %" PRIu64 " signals\n",
               totals.of[CHECKED_RESOLVES], totals.of[METHODS_RECLAIMED], totals.of[SIGNALS]);
    end_output();
}

static int compare_events(const void *left, const void *right)
{
    const struct history_event *first = left, *second = right;
    return (first->when > second->when) - (first->when < second->when);
}

static void print_violation(const struct violation *violation, const char *repeat)
{
    fprintf(stderr, "VIOLATION %s in scenario %s: %s%s%s\n", violation_name(violation->kind),
            world.scenario->name, violation->what, *violation->detail ? ": " : "",
            violation->detail);
    if (violation->id != 0)
        fprintf(stderr, "ID 0x%016" PRIx64 "\n", violation->id);
    if (violation->key != 0)
        fprintf(stderr, "History of method \"%s\", by the logical clock:\n",
                name_of(violation->key).text);
    for (size_t i = 0; i < violation->history_length; i++)
        fprintf(stderr, "%12" PRIu64 "  %s\n", violation->history[i].when,
                violation->history[i].what);
    fprintf(stderr, "Repeat with: %s\n", repeat);
}

void report_violation(struct violation *violation)
{
    char repeat[PATH_MAX + 200];
    snprintf(repeat, sizeof repeat,
             "%s --scenario %s --mode %s --threads %u --seed %" PRIu64 " --seconds %g",
             options.program, world.scenario->name, options.reclaim ? "reclaim" : "retain",
             options.threads, options.seed, options.seconds);
    qsort(violation->history, violation->history_length, sizeof violation->history[0],
          compare_events);
    begin_output();
    print_violation(violation, repeat);
    if (options.json)
        write_json(results, result_count, &totals, violation, repeat);
    /* The lock is kept, so that nothing follows this. */
    fflush(stdout);
}

/* Printing results as they come, beside their targets. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

static const struct target {
    const char *name;
    bool at_least;
    double limit;
} targets[] = {
    {"resolve_vs_raw_10k", false, 2.5},     {"resolve_vs_raw_1m", false, 3},
    {"hash_vs_resolve_1m", true, 8},        {"jvmti_vs_names", true, 30},
    {"capture_vs_walk", false, 0.2},        {"hash_vs_unload", true, 5},
    {"unload_traces_ratio", false, 1.1},    {"register_growth", false, 1.5},
    {"reader_scaling", true, 1.8},          {"bytes_per_live_method", false, 110},
    {"bytes_per_dead_method", false, 0.01}, {"events_vs_off", false, 1.06},
    {"agent_linking", false, 1.10},         {"agent_steady", false, 1.01},
};

static void print_target(const char *name, double value)
{
    for (const struct target *target = targets; target < targets + sizeof targets / sizeof *targets;
         target++) {
        if (strcmp(target->name, name) != 0)
            continue;
        bool met = target->at_least ? value >= target->limit : value <= target->limit;
        printf("   target at %s %g%s", target->at_least ? "least" : "most", target->limit,
               met ? "" : ": MISSED");
    }
}

void report(const char *name, double value)
{
    if (settings.json) {
        printf("%s\n  {\"name\": \"%s\", \"value\": %.6g}", *settings.reported ? "," : "", name,
               value);
    } else {
        printf("%-24s %10.4g", name, value);
        print_target(name, value);
        putchar('\n');
    }
    *settings.reported = true;
    fflush(stdout);
}

void report_comparison(const char *name, struct comparison comparison, const char *first_name,
                       const char *second_name)
{
    report(name, comparison.ratio);
    if (first_name)
        report(first_name, comparison.first);
    if (second_name)
        report(second_name, comparison.second);
}

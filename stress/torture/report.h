/* The output: text as it goes, or one JSON object at the end. */
#ifndef STRESS_REPORT_H
#define STRESS_REPORT_H

#include "scenarios.h"
#include "violation.h"

#define MEMORY_SPANS 10

/* The most that was seen in one tenth of a scenario's time. */
struct memory_span {
    double until_seconds; /* 0 if nothing was measured in it */
    uint64_t registry_bytes, rss_bytes;
};

struct result {
    const struct scenario *scenario;
    double seconds;
    struct counts counts;
    struct memory_span memory[MEMORY_SPANS];
};

/* ---- report.c ---- */

void report_start(void);

/* Only on a terminal. */
void report_progress(double seconds, uint64_t registry_bytes);

void report_result(const struct result *result);
void report_success(void);
void report_violation(struct violation *violation);

/* ---- report_json.c ---- */

/* `violation` and `repeat` are NULL if all is well. */
void write_json(const struct result *results, size_t result_count, const struct counts *totals,
                const struct violation *violation, const char *repeat);

#endif

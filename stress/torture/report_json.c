/* A run's results as JSON. */
#include "options.h"
#include "report.h"
#include "world.h"

#include <inttypes.h>
#include <stdio.h>

static void write_string(const char *text)
{
    putchar('"');
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            printf("\\u%04x", (unsigned)*text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void write_counts(const struct counts *counts)
{
    for (enum counter counter = 0; counter < COUNTER_KINDS; counter++)
        printf("%s\"%s\": %" PRIu64, counter == 0 ? "{" : ", ", counter_name(counter),
               counts->of[counter]);
    putchar('}');
}

static void write_result(const struct result *result)
{
    printf("\n  {\"name\": \"%s\", \"seconds\": %.3f,\n   \"counts\": ", result->scenario->name,
           result->seconds);
    write_counts(&result->counts);
    printf(",\n   \"memory\": [");
    const char *separator = "";
    for (size_t i = 0; i < MEMORY_SPANS; i++) {
        const struct memory_span *span = &result->memory[i];
        if (span->until_seconds == 0)
            continue;
        printf("%s\n    {\"until_seconds\": %.3f, \"registry_bytes\": %" PRIu64
               ", \"rss_bytes\": %" PRIu64 "}",
               separator, span->until_seconds, span->registry_bytes, span->rss_bytes);
        separator = ",";
    }
    printf("]}");
}

static void write_violation(const struct violation *violation, const char *repeat)
{
    printf("{\"kind\": \"%s\", \"scenario\": \"%s\", \"id\": \"0x%016" PRIx64 "\", \"what\": ",
           violation_name(violation->kind), world.scenario->name, violation->id);
    write_string(violation->what);
    printf(", \"detail\": ");
    write_string(violation->detail);
    printf(",\n  \"repeat\": ");
    write_string(repeat);
    printf(",\n  \"history\": [");
    for (size_t i = 0; i < violation->history_length; i++)
        printf("%s\n   {\"moment\": %" PRIu64 ", \"event\": \"%s\"}", i == 0 ? "" : ",",
               violation->history[i].when, violation->history[i].what);
    printf("]}");
}

void write_json(const struct result *results, size_t result_count, const struct counts *totals,
                const struct violation *violation, const char *repeat)
{
    printf("{\"seed\": %" PRIu64 ", \"mode\": \"%s\", \"threads\": %u,\n \"scenarios\": [",
           options.seed, options.reclaim ? "reclaim" : "retain", options.threads);
    for (size_t i = 0; i < result_count; i++) {
        printf("%s", i == 0 ? "" : ",");
        write_result(&results[i]);
    }
    printf("],\n \"totals\": ");
    write_counts(totals);
    printf(",\n \"violation\": ");
    if (violation)
        write_violation(violation, repeat);
    else
        printf("null");
    printf("}\n");
}

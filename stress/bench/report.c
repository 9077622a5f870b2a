/* Printing results as they come. */
#include "bench.h"

#include <stdio.h>

void report(const char *name, double value)
{
    if (settings.json)
        printf("%s\n  {\"name\": \"%s\", \"value\": %.6g}", *settings.reported ? "," : "", name,
               value);
    else
        printf("%-26s %10.4g\n", name, value);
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

/* Times and sizes as people write them: 10ms, 0.5s, 512k. */
#ifndef AGENT_AMOUNT_H
#define AGENT_AMOUNT_H

#include <stdbool.h>
#include <stdint.h>

enum measure {
    MEASURE_NANOSECONDS, /* times, named for what a bare number means */
    MEASURE_SECONDS,
    MEASURE_BYTES,
    MEASURE_COUNT,
};

/* Times come out in nanoseconds. False if it is no such amount, or is over `max`. */
bool amount_parse(const char *text, enum measure measure, uint64_t max, uint64_t *amount);

#endif

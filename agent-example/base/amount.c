#include "base/amount.h"

#include "base/nanoseconds.h"

#include <math.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *suffix;
    uint64_t factor;
};

static const struct unit time_units[] = {
    {"ns", 1},
    {"us", 1000},
    {"ms", NS_PER_MS},
    {"s", NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {"d", 86400 * NS_PER_SECOND},
    {0},
};

static const struct unit size_units[] = {
    {"b", 1},        {"k", 1 << 10}, {"kb", 1 << 10}, {"m", 1 << 20},
    {"mb", 1 << 20}, {"g", 1 << 30}, {"gb", 1 << 30}, {0},
};

/* 0 for a suffix that is no unit. */
static uint64_t factor_of(const char *suffix, enum measure measure)
{
    if (!*suffix)
        return measure == MEASURE_SECONDS ? NS_PER_SECOND : 1;
    if (measure == MEASURE_COUNT)
        return 0;
    const struct unit *unit = measure == MEASURE_BYTES ? size_units : time_units;
    while (unit->suffix && strcasecmp(unit->suffix, suffix) != 0)
        unit++;
    return unit->factor;
}

/* Not strtod(): the JVM sets the locale, in which the point may be a comma. */
bool amount_parse(const char *text, enum measure measure, uint64_t max, uint64_t *amount)
{
    long double digits = 0, divisor = 1;
    bool has_digit = false, has_point = false;
    for (;; text++) {
        if (*text == '.' && !has_point && measure != MEASURE_COUNT) {
            has_point = true;
        } else if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            divisor *= has_point ? 10 : 1;
            has_digit = true;
        } else {
            break;
        }
    }
    const uint64_t factor = factor_of(text, measure);
    const long double value = roundl(digits * factor / divisor);
    if (!has_digit || !factor || !(value <= max))
        return false;
    *amount = (uint64_t)value;
    return true;
}

/* Ranges of offsets, sorted once. libdw's own searches are linear, or miss clang's units. */
#ifndef MIDP_NATIVE_RANGES_H
#define MIDP_NATIVE_RANGES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct range {
    uint64_t start, end;
    uint64_t rank; /* of those with one start, the highest is found */
    uintptr_t value;
};

/* Starts zeroed. Give `all` to free(). */
struct ranges {
    struct range *all;
    size_t count, capacity;
};

static inline bool ranges_add(struct ranges *ranges, struct range range)
{
    if (ranges->count == ranges->capacity) {
        struct range *all = reallocarray(ranges->all, 2 * ranges->capacity + 16, sizeof range);
        if (!all)
            return false;
        ranges->all = all;
        ranges->capacity = 2 * ranges->capacity + 16;
    }
    ranges->all[ranges->count++] = range;
    return true;
}

static inline int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static inline void ranges_sort(struct ranges *ranges)
{
    if (ranges->count > 0)
        qsort(ranges->all, ranges->count, sizeof *ranges->all, compare_ranges);
}

/* The last range that starts by the offset, if it contains the offset; or else NULL. */
static inline const struct range *ranges_find(const struct ranges *ranges, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->all[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && offset < ranges->all[low - 1].end ? &ranges->all[low - 1] : NULL;
}

#endif

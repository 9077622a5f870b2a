/* The layout that IDs, classes and loaders share: generation:24, table index:24, low:16. */
#ifndef MIDP_VALUE_H
#define MIDP_VALUE_H

#include <stdint.h>

#define VALUE_INDEX_SHIFT 16
#define VALUE_GENERATION_SHIFT 40
#define VALUE_FIELD_MASK UINT64_C(0xFFFFFF)
#define VALUE_LOW_MASK UINT64_C(0xFFFF)
#define VALUE_PLACE_MASK ((UINT64_C(1) << VALUE_GENERATION_SHIFT) - 1)

/* Index 0 means none, in a free list and in the handle index. MID_MAX_BLOCKS fixes the rest. */
#define VALUE_FIRST_INDEX 3U

/* An ID's low bits are its offset in the block. These keep a class from passing as a loader. */
#define VALUE_LOW_CLASS 0xC1A5U
#define VALUE_LOW_LOADER 0x10ADU

static inline uint32_t value_generation(uint64_t value)
{
    return (uint32_t)(value >> VALUE_GENERATION_SHIFT);
}

static inline uint32_t value_index(uint64_t value)
{
    return (uint32_t)((value >> VALUE_INDEX_SHIFT) & VALUE_FIELD_MASK);
}

static inline uint32_t value_low(uint64_t value)
{
    return (uint32_t)(value & VALUE_LOW_MASK);
}

#endif

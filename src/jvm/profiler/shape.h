/* What a sample says of its stack beside the frames. It travels in the table's mid_sample.kind. */
#ifndef MIDP_PROFILER_SHAPE_H
#define MIDP_PROFILER_SHAPE_H

#include <methodid/jvm.h>

struct shape {
    mid_jvm_outcome outcome;
    bool is_leaf_inexact;
    uint32_t carrier_count;
};

static inline uint64_t shape_pack(struct shape shape)
{
    return (uint64_t)shape.carrier_count << 32 | (uint64_t)shape.is_leaf_inexact << 16 |
           shape.outcome;
}

static inline struct shape shape_unpack(uint64_t kind)
{
    return (struct shape){(mid_jvm_outcome)(kind & UINT16_MAX), kind >> 16 & 1,
                          (uint32_t)(kind >> 32)};
}

#endif

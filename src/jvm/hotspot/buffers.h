/* Room to copy the few methods whose symbols do not fit on the stack. Signal-safe. */
#ifndef MIDP_HOTSPOT_BUFFERS_H
#define MIDP_HOTSPOT_BUFFERS_H

#include "base/atomics.h"
#include "jvm/hotspot/method.h"

/* A buffer is a row of units. One has room for a method of 4,000 lines. */
#define BUFFER_UNITS 64
#define BUFFER_UNIT_BYTES ((size_t)32 << 10)

_Static_assert(LARGEST_METHOD_BYTES <= BUFFER_UNITS / 2 * BUFFER_UNIT_BYTES, "two of any size fit");

struct buffers {
    _Atomic uint64_t taken; /* a bit for each unit */
    char *bytes;
};

/* A buffer's units, as bits; or 0 if other threads have too many. It never waits. */
static inline uint64_t take_buffer(struct buffers *buffers, size_t size)
{
    const unsigned count = (unsigned)((size + BUFFER_UNIT_BYTES - 1) / BUFFER_UNIT_BYTES);
    uint64_t taken = atomic_load_explicit(&buffers->taken, memory_order_relaxed);
    for (unsigned first = 0; first + count <= BUFFER_UNITS; first++) {
        const uint64_t units = ((UINT64_C(1) << count) - 1) << first;
        while (!(taken & units)) {
            if (atomic_compare_exchange_weak_explicit(&buffers->taken, &taken, taken | units,
                                                      memory_order_acquire, memory_order_relaxed))
                return units;
        }
    }
    return 0;
}

static inline void *bytes_of_buffer(const struct buffers *buffers, uint64_t units)
{
    return buffers->bytes + (size_t)__builtin_ctzll(units) * BUFFER_UNIT_BYTES;
}

static inline void give_buffer_back(struct buffers *buffers, uint64_t units)
{
    /* Pairs with take_buffer(), or the next thread could write there while we still read. */
    atomic_fetch_and_explicit(&buffers->taken, ~units, memory_order_release);
}

#endif

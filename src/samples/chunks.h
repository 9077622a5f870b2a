/* Memory that signal handlers can allocate from: it is mapped as needed, and freed all at once. */
#ifndef MIDP_SAMPLES_CHUNKS_H
#define MIDP_SAMPLES_CHUNKS_H

#include "base/atomics.h"

#include <methodid/samples.h>

#define CHUNK_BYTES (UINT32_C(1) << 20)
#define MOST_CHUNKS (MID_MAX_SAMPLES_BYTES / CHUNK_BYTES + 1)

/* An offset counts through the chunks as if they were one. */
struct chunks {
    uint32_t start, end;
    _Atomic uint32_t used;
    char *_Atomic mapped[MOST_CHUNKS];
};

/* `chunks` is zeroed. Offsets begin at `start`, which is not 0 and is within the first chunk. */
void midp_chunks_init(struct chunks *chunks, uint32_t start, uint64_t byte_limit);

/* Signal-safe. The offset of that many bytes within one chunk, or 0. New chunks are zeroed. */
uint32_t midp_chunks_take(struct chunks *chunks, size_t size);

/* While no other thread uses them. Frees all but the first chunk, whose bytes stay as they are. */
void midp_chunks_reset(struct chunks *chunks);

void midp_chunks_destroy(struct chunks *chunks);

/* Signal-safe. The chunks before this offset are mapped. */
static inline uint32_t chunks_used(const struct chunks *chunks)
{
    /* Pairs with midp_chunks_take(), or the pointer to the last chunk could still read as NULL. */
    return atomic_load_explicit(&chunks->used, memory_order_acquire);
}

/* Signal-safe. For an offset that has been taken. */
static inline void *chunks_at(const struct chunks *chunks, uint32_t offset)
{
    return atomic_load_explicit(&chunks->mapped[offset / CHUNK_BYTES], memory_order_relaxed) +
           offset % CHUNK_BYTES;
}

#endif

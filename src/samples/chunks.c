#include "samples/chunks.h"

#include "base/hot.h"

#include <errno.h>
#include <sys/mman.h>

void midp_chunks_init(struct chunks *chunks, uint32_t start, uint64_t byte_limit)
{
    chunks->start = start;
    chunks->end = (uint32_t)(start + byte_limit);
    atomic_init(&chunks->used, start);
}

/* POSIX does not list mmap() and munmap() as signal-safe. In glibc and musl they take no lock. */
static bool map_chunk(char *_Atomic *place)
{
    char *none = NULL;
    if (atomic_load_explicit(place, memory_order_acquire))
        return true;
    const int saved_errno = errno;
    char *chunk =
        mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk != MAP_FAILED && !atomic_compare_exchange_strong_explicit(
                                   place, &none, chunk, memory_order_acq_rel, memory_order_acquire))
        munmap(chunk, CHUNK_BYTES);
    errno = saved_errno;
    return chunk != MAP_FAILED;
}

IN_SAMPLING uint32_t midp_chunks_take(struct chunks *chunks, size_t size)
{
    uint32_t offset, used = atomic_load_explicit(&chunks->used, memory_order_relaxed);
    do {
        const uint32_t room = CHUNK_BYTES - used % CHUNK_BYTES;
        offset = size <= room ? used : used + room;
        if (offset + size > chunks->end || !map_chunk(&chunks->mapped[offset / CHUNK_BYTES]))
            return 0;
    } while (!atomic_compare_exchange_weak_explicit(&chunks->used, &used, offset + (uint32_t)size,
                                                    memory_order_release, memory_order_relaxed));
    return offset;
}

static void unmap_from(struct chunks *chunks, size_t first)
{
    for (size_t i = first; i <= chunks->end / CHUNK_BYTES; i++) {
        char *chunk = atomic_load_explicit(&chunks->mapped[i], memory_order_relaxed);
        if (chunk) {
            atomic_store_explicit(&chunks->mapped[i], NULL, memory_order_relaxed);
            munmap(chunk, CHUNK_BYTES);
        }
    }
}

void midp_chunks_reset(struct chunks *chunks)
{
    unmap_from(chunks, 1);
    atomic_store_explicit(&chunks->used, chunks->start, memory_order_relaxed);
}

void midp_chunks_destroy(struct chunks *chunks)
{
    unmap_from(chunks, 0);
}

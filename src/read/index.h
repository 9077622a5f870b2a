/*
 * Handle -> ID: open addressing, with lock-free readers. runtime/index_writer.c changes it.
 *
 * An entry is one word: 24 bits of the handle's hash and the ID's place (index and offset). It is
 * only a candidate, which the caller confirms against the block's own handle, so no race here can
 * name another method. The hash bits alone give an entry's position, so a rebuild reads no block.
 * Entries never move within a table; sharding keeps each rebuild short.
 */
#ifndef MIDP_INDEX_H
#define MIDP_INDEX_H

#include "base/atomics.h"
#include "base/value.h"

#include <methodid/methodid.h>

#define INDEX_SHARD_BITS 6
#define INDEX_SHARDS (1U << INDEX_SHARD_BITS)
#define INDEX_EMPTY UINT64_C(0)
#define INDEX_DELETED UINT64_C(1)  /* its place has index 0, which is never issued */
#define INDEX_UNSURE INDEX_DELETED /* a guess that is never confirmed */

struct index_table {
    size_t capacity;
    size_t bytes; /* of the whole allocation */
    _Atomic uint64_t entries[];
};

struct index {
    struct index_table *_Atomic tables[INDEX_SHARDS]; /* NULL until first needed */
};

/* The top bits choose the shard; the next 24 are the entry's fragment. Lower bits are ignored. */
static inline uint64_t index_hash(mid_handle handle)
{
    /* One multiplication leaves some strides of handles clustered. */
    uint64_t mixed = handle * UINT64_C(0x9E3779B97F4A7C15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

static inline unsigned index_shard(uint64_t hash)
{
    return (unsigned)(hash >> (64 - INDEX_SHARD_BITS));
}

static inline uint64_t index_fragment(uint64_t hash)
{
    return hash << INDEX_SHARD_BITS;
}

static inline size_t index_home(const struct index_table *table, uint64_t entry)
{
    return ((entry >> VALUE_GENERATION_SHIFT) * table->capacity) >> (64 - VALUE_GENERATION_SHIFT);
}

static inline struct index_table *index_table(const struct index *index, unsigned shard)
{
    /* Pairs with rebuild(): the table is full when it is seen. */
    return atomic_load_explicit(&index->tables[shard], memory_order_acquire);
}

static inline bool has_fragment(uint64_t entry, uint64_t fragment)
{
    return (entry ^ fragment) <= VALUE_PLACE_MASK;
}

/*
 * Moves *position on to the first entry that has the fragment or is empty, and returns that. At the
 * end of the table it gives INDEX_UNSURE.
 */
static inline uint64_t index_probe(const struct index_table *table, uint64_t fragment,
                                   size_t *position)
{
    do {
        /* Pairs with midp_index_insert(): the block is published before its entries are. */
        uint64_t entry = atomic_load_explicit(&table->entries[*position], memory_order_acquire);
        if (caa_likely(has_fragment(entry, fragment)) || entry == INDEX_EMPTY)
            return entry;
    } while (++*position < table->capacity);
    return INDEX_UNSURE;
}

/*
 * In a read section. The first probe of index_find(): 0 if the handle is absent, else an entry that
 * is probably its own. If that fails to be confirmed, ask index_find().
 */
static inline uint64_t index_guess(const struct index *index, mid_handle handle)
{
    uint64_t hash = index_hash(handle);
    const struct index_table *table = index_table(index, index_shard(hash));
    if (caa_unlikely(!table))
        return 0;
    size_t position = index_home(table, index_fragment(hash));
    return index_probe(table, index_fragment(hash), &position);
}

/* Returns the ID at a place if that has the handle, else 0. */
typedef mid_id index_confirm(const void *context, uint64_t place, mid_handle handle);

/* In a read section, or under the mutex. Inlined, so that `confirm` is too. */
static inline __attribute__((always_inline)) mid_id index_find(const struct index *index,
                                                               mid_handle handle,
                                                               index_confirm *confirm,
                                                               const void *context)
{
    uint64_t hash = index_hash(handle);
    const struct index_table *table = index_table(index, index_shard(hash));
    if (!table)
        return 0;
    size_t position = index_home(table, index_fragment(hash));
    /* A probe may wrap round once. More would mean that writers keep moving the empty entries. */
    for (int laps = 0; laps < 2;) {
        uint64_t entry = index_probe(table, index_fragment(hash), &position);
        if (entry == INDEX_EMPTY)
            break;
        mid_id id = entry == INDEX_UNSURE ? 0 : confirm(context, entry & VALUE_PLACE_MASK, handle);
        if (id)
            return id;
        if (++position >= table->capacity) {
            position = 0;
            laps++;
        }
    }
    return 0;
}

#endif

/*
 * Handle -> ID: open addressing, with lock-free readers and writers under the mutex.
 *
 * An entry is one word: 24 bits of the handle's hash and the ID's place (index and offset). It is
 * only a candidate, which the caller confirms against the block's own handle, so no race here can
 * name another method. The hash bits alone give an entry's position, so a rebuild reads no block.
 * Entries never move within a table; sharding keeps each rebuild short.
 */
#ifndef MIDP_INDEX_H
#define MIDP_INDEX_H

#include "accounts.h"
#include "value.h"

#include <stdatomic.h>
#include <urcu/list.h>

#define INDEX_SHARD_BITS 6
#define INDEX_SHARDS (1U << INDEX_SHARD_BITS)
#define INDEX_EMPTY UINT64_C(0)
#define INDEX_DELETED UINT64_C(1)  /* its place has index 0, which is never issued */
#define INDEX_UNSURE INDEX_DELETED /* a guess that is never confirmed */

struct index_table {
    size_t capacity;
    struct cds_list_head link; /* once replaced, until a grace period has passed */
    _Atomic uint64_t entries[];
};

struct index {
    struct index_table *_Atomic tables[INDEX_SHARDS]; /* NULL until first needed */
    struct {
        size_t live;
        size_t room; /* empty entries that may still be filled */
    } shards[INDEX_SHARDS];
};

/* The top bits choose the shard; the next 24 are the entry's fragment. */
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
    return (hash << INDEX_SHARD_BITS) & ~VALUE_PLACE_MASK;
}

static inline size_t index_home(const struct index_table *table, uint64_t entry)
{
    return ((entry >> VALUE_GENERATION_SHIFT) * table->capacity) >> (64 - VALUE_GENERATION_SHIFT);
}

static inline size_t index_after(const struct index_table *table, size_t position)
{
    return position + 1 == table->capacity ? 0 : position + 1;
}

static inline size_t index_table_size(size_t capacity)
{
    return sizeof(struct index_table) + capacity * sizeof(uint64_t);
}

static inline struct index_table *index_table(const struct index *index, unsigned shard)
{
    /* Pairs with rebuild(): the table is full when it is seen. */
    return atomic_load_explicit(&index->tables[shard], memory_order_acquire);
}

/*
 * Signal-safe in a read section. The quick half of index_find(): 0 if the handle is absent, else an
 * entry that is probably its own. If that fails to be confirmed, ask index_find().
 */
static inline uint64_t index_guess(const struct index *index, mid_handle handle)
{
    uint64_t hash = index_hash(handle);
    const struct index_table *table = index_table(index, index_shard(hash));
    if (caa_unlikely(!table))
        return 0;
    uint64_t fragment = hash << INDEX_SHARD_BITS;
    size_t position = index_home(table, fragment);
    do {
        uint64_t entry = atomic_load_explicit(&table->entries[position], memory_order_acquire);
        if (caa_likely((entry ^ fragment) <= VALUE_PLACE_MASK) || entry == INDEX_EMPTY)
            return entry;
    } while (++position < table->capacity);
    return INDEX_UNSURE;
}

/* Returns the ID at a place if that has the handle, else 0. */
typedef mid_id index_confirm(const void *context, uint64_t place, mid_handle handle);

/* Signal-safe in a read section; or under the mutex. Inlined, so that `confirm` is too. */
static inline __attribute__((always_inline)) mid_id index_find(const struct index *index,
                                                               mid_handle handle,
                                                               index_confirm *confirm,
                                                               const void *context)
{
    uint64_t hash = index_hash(handle);
    const struct index_table *table = index_table(index, index_shard(hash));
    if (!table)
        return 0;
    uint64_t fragment = index_fragment(hash);
    size_t position = index_home(table, fragment);
    for (size_t left = table->capacity; left > 0; left--) {
        /* Pairs with midp_index_insert(): the block is published before its entries are. */
        uint64_t entry = atomic_load_explicit(&table->entries[position], memory_order_acquire);
        if (entry == INDEX_EMPTY)
            break;
        if ((entry ^ fragment) <= VALUE_PLACE_MASK && entry != INDEX_DELETED) {
            mid_id id = confirm(context, entry & VALUE_PLACE_MASK, handle);
            if (id)
                return id;
        }
        position = index_after(table, position);
    }
    return 0;
}

/* The rest need the mutex. Replaced tables are added to `replaced`, to be freed after a grace. */

/* Makes room for the inserts that follow. `handles` are `stride` bytes apart. */
bool midp_index_prepare(struct accounts *accounts, struct index *index, const void *handles,
                        size_t count, size_t stride, struct cds_list_head *replaced);

void midp_index_insert(struct index *index, mid_handle handle, mid_id id);

/* Starts the cache miss that a change to this handle's entry will have, so that several overlap. */
static inline void index_prefetch(const struct index *index, uint64_t hash)
{
    const struct index_table *table = index_table(index, index_shard(hash));
    if (!table)
        return;
    /* A probe often runs on into the next cache line. */
    uintptr_t home = (uintptr_t)&table->entries[index_home(table, index_fragment(hash))];
    __builtin_prefetch((void *)home, 1);
    __builtin_prefetch((void *)(home + CACHE_LINE), 1);
}

/* The pair must be present. */
void midp_index_remove(struct index *index, mid_handle handle, mid_id id);

/* Replaces tables that are mostly empty. Not between a prepare and its inserts. */
void midp_index_shrink(struct accounts *accounts, struct index *index,
                       struct cds_list_head *replaced);

/* Accepts NULL. */
void midp_index_free_table(struct accounts *accounts, struct index_table *table);

#endif

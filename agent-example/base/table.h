/*
 * A table from byte strings to counters, which signal handlers on any number of threads can add to.
 * It is a trie over the keys' hashes, so it grows without moving an entry or making anyone wait.
 * Entries are appended to chunks that are mapped as they are needed.
 */
#ifndef AGENT_TABLE_H
#define AGENT_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#define TABLE_CHUNK_BYTES (UINT32_C(1) << 20)
#define TABLE_MAX_CHUNKS 2049
#define TABLE_CHILD_BITS 3
#define TABLE_CHILDREN (1 << TABLE_CHILD_BITS)

struct entry {
    _Atomic uint64_t value; /* starts at 0 */
    _Atomic uint32_t children[TABLE_CHILDREN];
    uint32_t hash; /* its low half */
    uint32_t key_size;
    unsigned char key[]; /* aligned to 8 bytes */
};

struct table {
    uint32_t limit;
    _Atomic uint32_t used;
    char *_Atomic chunks[TABLE_MAX_CHUNKS]; /* the first starts with the trie's roots */
};

/* `capacity` is the room for entries, at most 2 GiB. Destroying accepts a zeroed table. */
bool table_create(struct table *table, size_t capacity);
void table_destroy(struct table *table);

/*
 * Signal-safe. Finds or adds the key that the parts make up, which is not empty and fits a chunk.
 * Gives the offset that names its entry, or 0 if it is new and there is no room.
 */
uint32_t table_intern(struct table *table, const struct iovec *parts, size_t part_count);

/* The same without adding. */
uint32_t table_find(const struct table *table, const struct iovec *parts, size_t part_count);

static inline uint32_t table_intern_bytes(struct table *table, const void *key, size_t size)
{
    return table_intern(table, &(struct iovec){(void *)key, size}, 1);
}

static inline struct entry *table_entry(const struct table *table, uint32_t offset)
{
    char *chunk =
        atomic_load_explicit(&table->chunks[offset / TABLE_CHUNK_BYTES], memory_order_acquire);
    return (struct entry *)(chunk + offset % TABLE_CHUNK_BYTES);
}

size_t table_bytes(const struct table *table);

/* While others may add. Each entry that was there at the start is visited once, in no order. */
typedef void entry_visitor(void *context, const struct entry *entry);
void table_visit(const struct table *table, entry_visitor *visit, void *context);

/* These need a table that no one is adding to. 0 starts the walk and ends it. */
uint32_t table_next(const struct table *table, uint32_t offset);
void table_zero_values(const struct table *table);
void table_clear(struct table *table);

/* Into a new table of the same capacity. Each entry keeps its offset. False without memory. */
bool table_copy(struct table *to, const struct table *from);

static inline uint64_t entry_value(const struct entry *entry)
{
    return atomic_load_explicit(&entry->value, memory_order_relaxed);
}

static inline void entry_set(struct entry *entry, uint64_t value)
{
    atomic_store_explicit(&entry->value, value, memory_order_relaxed);
}

static inline void entry_add(struct entry *entry, uint64_t amount)
{
    atomic_fetch_add_explicit(&entry->value, amount, memory_order_relaxed);
}

#endif

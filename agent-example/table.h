/*
 * A hash table from byte strings to counters, which signal handlers on any number of threads can
 * add to. Entries are appended to one reserved mapping, so memory is used only as they arrive.
 */
#ifndef AGENT_TABLE_H
#define AGENT_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

struct entry {
    _Atomic uint64_t value; /* starts at 0 */
    uint64_t hash;
    uint32_t next;
    uint32_t key_size;
    unsigned char key[]; /* aligned to 8 bytes */
};

struct table {
    _Atomic uint32_t *buckets; /* the start of the mapping */
    uint32_t limit;
    _Atomic uint32_t used;
};

/* `capacity` is the room for entries, at most 2 GiB. Destroying accepts a zeroed table. */
bool table_create(struct table *table, size_t capacity);
void table_destroy(struct table *table);

/* Signal-safe. Finds or adds the key that the parts make up. NULL if it is new and does not fit. */
struct entry *table_intern(struct table *table, const struct iovec *parts, size_t part_count);

/* An entry's offset names it in 32 bits. */
uint32_t table_offset_of(const struct table *table, const struct entry *entry);
struct entry *table_entry_at(const struct table *table, uint32_t offset);

size_t table_bytes(const struct table *table);

/* These need a table that no one is adding to. NULL starts the walk and ends it. */
struct entry *table_next(const struct table *table, const struct entry *entry);
void table_clear(struct table *table);

static inline uint64_t entry_value(const struct entry *entry)
{
    return atomic_load_explicit(&entry->value, memory_order_relaxed);
}

static inline void entry_add(struct entry *entry, uint64_t amount)
{
    atomic_fetch_add_explicit(&entry->value, amount, memory_order_relaxed);
}

#endif

/* A table of distinct byte strings, each with two numbers. It is for one thread at a time. */
#ifndef AGENT_TABLE_H
#define AGENT_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct entry {
    uint64_t value, count; /* both start at 0 */
    size_t key_size;
    unsigned char key[]; /* aligned to 8 bytes */
};

/* Starts zeroed, but for `byte_limit`. Entries are numbered from 1, as they are added. */
struct table {
    size_t byte_limit, bytes;
    uint32_t count, capacity;
    struct entry **entries;
    uint64_t *places; /* twice `capacity` of them: 0, or a key's hash above its entry's number */
};

/* The number of the key's entry, which is added if it is new; or 0 if there is no room for it. */
uint32_t table_intern(struct table *table, const void *key, size_t size);

/* The number of the key's entry, or 0 if there is none. */
uint32_t table_find(const struct table *table, const void *key, size_t size);

static inline struct entry *table_entry(const struct table *table, uint32_t number)
{
    return table->entries[number - 1];
}

void table_zero_values(const struct table *table);

/* Frees all. The table can be used again. */
void table_clear(struct table *table);

/* Into an empty table. Each entry keeps its number. False without memory. */
bool table_copy(struct table *to, const struct table *from);

#endif

#include "base/table.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 256

/* An entry's pointer, its two places, and what malloc() adds. */
#define OVERHEAD_BYTES 40

static uint32_t hash_of(const unsigned char *key, size_t size)
{
    uint64_t hash = size;
    for (uint64_t word; size > 0; key += sizeof word) {
        word = 0;
        if (size >= sizeof word)
            memcpy(&word, key, sizeof word);
        else
            memcpy(&word, key, size);
        size -= size < sizeof word ? size : sizeof word;
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return (uint32_t)(hash >> 32);
}

/* The place that has the key, or the empty one where it belongs. A NULL key matches none. */
static uint64_t *place_of(const struct table *table, uint32_t hash, const void *key, size_t size)
{
    for (size_t at = hash;; at++) {
        uint64_t *place = &table->places[at & (2 * (size_t)table->capacity - 1)];
        const struct entry *entry =
            key && *place && *place >> 32 == hash ? table_entry(table, (uint32_t)*place) : NULL;
        if (!*place || (entry && entry->key_size == size && memcmp(entry->key, key, size) == 0))
            return place;
    }
}

static bool grow(struct table *table)
{
    const size_t old_places = 2 * (size_t)table->capacity;
    const uint32_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    uint64_t *old = table->places, *places = calloc(2 * (size_t)capacity, sizeof *places);
    struct entry **entries =
        places ? reallocarray((void *)table->entries, capacity, sizeof(struct entry *)) : NULL;
    if (!entries) {
        free(places);
        return false;
    }
    table->capacity = capacity;
    table->entries = entries;
    table->places = places;
    for (size_t i = 0; i < old_places; i++) {
        if (old[i])
            *place_of(table, (uint32_t)(old[i] >> 32), NULL, 0) = old[i];
    }
    free(old);
    return true;
}

uint32_t table_find(const struct table *table, const void *key, size_t size)
{
    return table->count ? (uint32_t)*place_of(table, hash_of(key, size), key, size) : 0;
}

uint32_t table_intern(struct table *table, const void *key, size_t size)
{
    if (table->count == table->capacity && !grow(table))
        return table_find(table, key, size);
    const uint32_t hash = hash_of(key, size);
    uint64_t *place = place_of(table, hash, key, size);
    const size_t bytes = table->bytes + sizeof(struct entry) + size + OVERHEAD_BYTES;
    struct entry *entry = *place || bytes > table->byte_limit ? NULL : malloc(sizeof *entry + size);
    if (entry) {
        *entry = (struct entry){.key_size = size};
        memcpy(entry->key, key, size);
        table->bytes = bytes;
        table->entries[table->count++] = entry;
        *place = (uint64_t)hash << 32 | table->count;
    }
    return (uint32_t)*place;
}

void table_zero_values(const struct table *table)
{
    for (uint32_t i = 0; i < table->count; i++)
        table->entries[i]->value = 0;
}

void table_clear(struct table *table)
{
    for (uint32_t i = 0; i < table->count; i++)
        free(table->entries[i]);
    free(table->entries);
    free(table->places);
    *table = (struct table){.byte_limit = table->byte_limit};
}

bool table_copy(struct table *to, const struct table *from)
{
    for (uint32_t i = 0; i < from->count; i++) {
        if (!table_intern(to, from->entries[i]->key, from->entries[i]->key_size))
            return false;
        *to->entries[i] = *from->entries[i];
    }
    return true;
}

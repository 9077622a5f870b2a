#include "table.h"

#include <string.h>
#include <sys/mman.h>

#define BUCKET_BITS 16
#define FIRST_ENTRY ((uint32_t)sizeof(uint32_t) << BUCKET_BITS)

bool table_create(struct table *table, size_t capacity)
{
    void *mapping = mmap(NULL, FIRST_ENTRY + capacity, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    table->buckets = mapping;
    table->limit = (uint32_t)(FIRST_ENTRY + capacity);
    atomic_init(&table->used, FIRST_ENTRY);
    return true;
}

void table_destroy(struct table *table)
{
    if (table->buckets)
        munmap((void *)table->buckets, table->limit);
}

uint32_t table_offset_of(const struct table *table, const struct entry *entry)
{
    return (uint32_t)((const char *)entry - (const char *)table->buckets);
}

struct entry *table_entry_at(const struct table *table, uint32_t offset)
{
    return (struct entry *)((char *)table->buckets + offset);
}

size_t table_bytes(const struct table *table)
{
    return atomic_load_explicit(&table->used, memory_order_relaxed);
}

static size_t entry_size(size_t key_size)
{
    return sizeof(struct entry) + (key_size + 7) / 8 * 8;
}

static uint64_t hash_part(uint64_t hash, const struct iovec *part)
{
    for (size_t at = 0; at < part->iov_len; at += 8) {
        uint64_t word = 0;
        const size_t left = part->iov_len - at;
        memcpy(&word, (const char *)part->iov_base + at, left < 8 ? left : 8);
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return hash;
}

static bool has_key(const struct entry *entry, const struct iovec *parts, size_t part_count)
{
    const unsigned char *key = entry->key;
    for (size_t i = 0; i < part_count; key += parts[i++].iov_len) {
        if (memcmp(key, parts[i].iov_base, parts[i].iov_len) != 0)
            return false;
    }
    return true;
}

static struct entry *append(struct table *table, const struct iovec *parts, size_t part_count,
                            size_t key_size, uint64_t hash)
{
    const size_t size = entry_size(key_size);
    uint32_t offset = atomic_load_explicit(&table->used, memory_order_relaxed);
    do {
        if (size > table->limit - offset)
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&table->used, &offset, offset + (uint32_t)size,
                                                    memory_order_relaxed, memory_order_relaxed));
    struct entry *entry = table_entry_at(table, offset);
    atomic_init(&entry->value, 0);
    entry->hash = hash;
    entry->key_size = (uint32_t)key_size;
    unsigned char *key = entry->key;
    for (size_t i = 0; i < part_count; i++)
        key = mempcpy(key, parts[i].iov_base, parts[i].iov_len);
    return entry;
}

/* The loser of a race to add one key leaves an unlinked entry behind, whose value stays 0. */
struct entry *table_intern(struct table *table, const struct iovec *parts, size_t part_count)
{
    uint64_t hash = 1;
    size_t key_size = 0;
    for (size_t i = 0; i < part_count; i++) {
        hash = hash_part(hash, &parts[i]);
        key_size += parts[i].iov_len;
    }
    _Atomic uint32_t *bucket = &table->buckets[hash >> (64 - BUCKET_BITS)];
    /* Pairs with the release below, so that every entry of the chain is seen whole. */
    uint32_t head = atomic_load_explicit(bucket, memory_order_acquire);
    struct entry *added = NULL;
    do {
        for (uint32_t offset = head; offset; offset = table_entry_at(table, offset)->next) {
            struct entry *entry = table_entry_at(table, offset);
            if (entry->hash == hash && entry->key_size == key_size &&
                has_key(entry, parts, part_count))
                return entry;
        }
        if (!added)
            added = append(table, parts, part_count, key_size, hash);
        if (!added)
            return NULL;
        added->next = head;
    } while (!atomic_compare_exchange_strong_explicit(bucket, &head, table_offset_of(table, added),
                                                      memory_order_acq_rel, memory_order_acquire));
    return added;
}

struct entry *table_next(const struct table *table, const struct entry *entry)
{
    const size_t offset =
        entry ? table_offset_of(table, entry) + entry_size(entry->key_size) : FIRST_ENTRY;
    return offset < table_bytes(table) ? table_entry_at(table, (uint32_t)offset) : NULL;
}

void table_clear(struct table *table)
{
    /* Giving pages back fails if the process has locked its memory. */
    if (madvise((void *)table->buckets, table_bytes(table), MADV_DONTNEED) != 0)
        memset((void *)table->buckets, 0, FIRST_ENTRY);
    atomic_store_explicit(&table->used, FIRST_ENTRY, memory_order_relaxed);
}

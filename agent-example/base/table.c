#include "base/table.h"

#include <string.h>
#include <sys/mman.h>

#define ROOT_BITS 16
#define FIRST_ENTRY ((uint32_t)sizeof(uint32_t) << ROOT_BITS)

/* glibc's mmap() and munmap() are bare system calls, and so are safe in a signal handler. */
static bool map_chunk(struct table *table, size_t index)
{
    char *none = NULL;
    if (atomic_load_explicit(&table->chunks[index], memory_order_acquire))
        return true;
    char *chunk =
        mmap(NULL, TABLE_CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED)
        return false;
    if (!atomic_compare_exchange_strong_explicit(&table->chunks[index], &none, chunk,
                                                 memory_order_acq_rel, memory_order_acquire))
        munmap(chunk, TABLE_CHUNK_BYTES);
    return true;
}

static void unmap_chunks(struct table *table, size_t first)
{
    for (size_t i = first; i < TABLE_MAX_CHUNKS; i++) {
        char *chunk = atomic_exchange_explicit(&table->chunks[i], NULL, memory_order_relaxed);
        if (!chunk)
            break;
        munmap(chunk, TABLE_CHUNK_BYTES);
    }
}

bool table_create(struct table *table, size_t capacity)
{
    *table = (struct table){.limit = (uint32_t)(FIRST_ENTRY + capacity), .used = FIRST_ENTRY};
    return map_chunk(table, 0);
}

void table_destroy(struct table *table)
{
    unmap_chunks(table, 0);
}

size_t table_bytes(const struct table *table)
{
    return atomic_load_explicit(&table->used, memory_order_relaxed);
}

static size_t entry_size(size_t key_size)
{
    return sizeof(struct entry) + (key_size + 7) / 8 * 8;
}

static uint32_t room_in_chunk(uint32_t offset)
{
    return TABLE_CHUNK_BYTES - offset % TABLE_CHUNK_BYTES;
}

struct key {
    const struct iovec *parts;
    size_t part_count, size;
    uint64_t hash;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static struct key key_of(const struct iovec *parts, size_t part_count)
{
    struct key key = {parts, part_count, .hash = 1};
    for (const struct iovec *part = parts; part < parts + part_count; part++) {
        const char *bytes = part->iov_base;
        uint64_t word;
        size_t at = 0;
        for (; at + sizeof word <= part->iov_len; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            key.hash = mix(key.hash, word);
        }
        for (word = 0; at < part->iov_len; at++)
            word = word << 8 | (unsigned char)bytes[at];
        key.hash = mix(key.hash, word);
        key.size += part->iov_len;
    }
    return key;
}

static bool has_key(const struct entry *entry, const struct key *key)
{
    if (entry->hash != (uint32_t)key->hash || entry->key_size != key->size)
        return false;
    const unsigned char *bytes = entry->key;
    for (size_t i = 0; i < key->part_count; bytes += key->parts[i++].iov_len) {
        if (memcmp(bytes, key->parts[i].iov_base, key->parts[i].iov_len) != 0)
            return false;
    }
    return true;
}

/* Gives the key's offset; or 0, and the empty link where it belongs. */
static uint32_t search(const struct table *table, const struct key *key, _Atomic uint32_t **link)
{
    _Atomic uint32_t *roots = (void *)table_entry(table, 0);
    *link = &roots[key->hash >> (64 - ROOT_BITS)];
    for (uint64_t turns = key->hash << ROOT_BITS;; turns <<= TABLE_CHILD_BITS) {
        /* Pairs with the release in table_intern(), so that the entry is seen whole. */
        const uint32_t offset = atomic_load_explicit(*link, memory_order_acquire);
        if (!offset || has_key(table_entry(table, offset), key))
            return offset;
        *link = &table_entry(table, offset)->children[turns >> (64 - TABLE_CHILD_BITS)];
    }
}

static uint32_t append(struct table *table, const struct key *key)
{
    const size_t size = entry_size(key->size);
    uint32_t offset, used = atomic_load_explicit(&table->used, memory_order_relaxed);
    do {
        offset = size <= room_in_chunk(used) ? used : used + room_in_chunk(used);
        if (size > TABLE_CHUNK_BYTES || offset + size > table->limit ||
            !map_chunk(table, offset / TABLE_CHUNK_BYTES))
            return 0;
    } while (!atomic_compare_exchange_weak_explicit(&table->used, &used, offset + (uint32_t)size,
                                                    memory_order_relaxed, memory_order_relaxed));
    struct entry *entry = table_entry(table, offset);
    entry->hash = (uint32_t)key->hash;
    entry->key_size = (uint32_t)key->size;
    unsigned char *bytes = entry->key;
    for (size_t i = 0; i < key->part_count; i++)
        bytes = mempcpy(bytes, key->parts[i].iov_base, key->parts[i].iov_len);
    return offset;
}

uint32_t table_find(const struct table *table, const struct iovec *parts, size_t part_count)
{
    const struct key key = key_of(parts, part_count);
    _Atomic uint32_t *link;
    return search(table, &key, &link);
}

/* The loser of a race to add one key leaves an unlinked entry behind, whose value stays 0. */
uint32_t table_intern(struct table *table, const struct iovec *parts, size_t part_count)
{
    const struct key key = key_of(parts, part_count);
    for (uint32_t added = 0;;) {
        _Atomic uint32_t *link;
        uint32_t found = search(table, &key, &link);
        if (found)
            return found;
        if (!added)
            added = append(table, &key);
        if (!added || atomic_compare_exchange_strong_explicit(
                          link, &found, added, memory_order_release, memory_order_relaxed))
            return added;
    }
}

static void visit_links(const struct table *table, const _Atomic uint32_t *links, size_t count,
                        entry_visitor *visit, void *context)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t offset = atomic_load_explicit(&links[i], memory_order_acquire);
        if (!offset)
            continue;
        const struct entry *entry = table_entry(table, offset);
        visit(context, entry);
        visit_links(table, entry->children, TABLE_CHILDREN, visit, context);
    }
}

void table_visit(const struct table *table, entry_visitor *visit, void *context)
{
    if (table_bytes(table) > FIRST_ENTRY)
        visit_links(table, (const void *)table_entry(table, 0), 1 << ROOT_BITS, visit, context);
}

bool table_copy(struct table *to, const struct table *from)
{
    const uint32_t used = (uint32_t)table_bytes(from);
    for (uint32_t at = 0; used > FIRST_ENTRY && at < used; at += TABLE_CHUNK_BYTES) {
        if (!map_chunk(to, at / TABLE_CHUNK_BYTES))
            return false;
        memcpy(table_entry(to, at), table_entry(from, at),
               used - at < TABLE_CHUNK_BYTES ? used - at : TABLE_CHUNK_BYTES);
    }
    atomic_store_explicit(&to->used, used, memory_order_relaxed);
    return true;
}

uint32_t table_next(const struct table *table, uint32_t offset)
{
    offset =
        offset ? offset + (uint32_t)entry_size(table_entry(table, offset)->key_size) : FIRST_ENTRY;
    if (offset >= table_bytes(table))
        return 0;
    const bool chunk_has_ended =
        room_in_chunk(offset) < sizeof(struct entry) || table_entry(table, offset)->key_size == 0;
    return chunk_has_ended ? offset + room_in_chunk(offset) : offset;
}

void table_zero_values(const struct table *table)
{
    for (uint32_t offset = 0; (offset = table_next(table, offset));)
        entry_set(table_entry(table, offset), 0);
}

void table_clear(struct table *table)
{
    unmap_chunks(table, 1);
    /* Giving pages back fails if the process has locked its memory. */
    void *first = table_entry(table, 0);
    if (madvise(first, TABLE_CHUNK_BYTES, MADV_DONTNEED) != 0)
        memset(first, 0, TABLE_CHUNK_BYTES);
    atomic_store_explicit(&table->used, FIRST_ENTRY, memory_order_relaxed);
}

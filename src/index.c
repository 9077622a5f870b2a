#include "index.h"

#define SMALLEST_CAPACITY 32
#define LARGEST_SPARSE_CAPACITY 16384

static uint64_t entry_at(const struct index_table *table, size_t position)
{
    return atomic_load_explicit(&table->entries[position], memory_order_relaxed);
}

static uint64_t entry_for(uint64_t hash, mid_id id)
{
    return index_fragment(hash) | (id & VALUE_PLACE_MASK);
}

static size_t first_unused(const struct index_table *table, uint64_t entry)
{
    size_t position = index_home(table, entry);
    while (entry_at(table, position) > INDEX_DELETED)
        position = index_after(table, position);
    return position;
}

/*
 * The newest methods, which tend to be the hottest, get the longest probes. So a table is kept
 * between a quarter and half full while that is cheap, and between half and three quarters after.
 */
static size_t capacity_for(size_t entries, size_t *most_entries)
{
    size_t dense = 2 * entries + SMALLEST_CAPACITY;
    bool sparse = 2 * dense <= LARGEST_SPARSE_CAPACITY;
    *most_entries = sparse ? dense : dense / 4 * 3;
    return sparse ? 2 * dense : dense;
}

/* Sizes the shard by what is live, and drops its deleted entries: so churn cannot degrade it. */
static bool rebuild(struct accounts *accounts, struct index *index, unsigned shard, size_t extra,
                    struct cds_list_head *replaced)
{
    size_t live = index->shards[shard].live;
    size_t most_entries, capacity = capacity_for(live + extra, &most_entries);
    struct index_table *table =
        midp_allocate_zeroed(accounts, MID_TAG_INDEX, index_table_size(capacity));
    if (!table)
        return false;
    table->capacity = capacity;

    struct index_table *old = index_table(index, shard);
    for (size_t position = 0; old && position < old->capacity; position++) {
        uint64_t entry = entry_at(old, position);
        if (entry > INDEX_DELETED)
            atomic_init(&table->entries[first_unused(table, entry)], entry);
    }
    atomic_store_explicit(&index->tables[shard], table, memory_order_release);
    index->shards[shard].room = most_entries - live;
    if (old)
        cds_list_add_tail(&old->link, replaced);
    return true;
}

bool midp_index_prepare(struct accounts *accounts, struct index *index, const void *handles,
                        size_t count, size_t stride, struct cds_list_head *replaced)
{
    uint32_t needed[INDEX_SHARDS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = index_hash(*(const mid_handle *)((const char *)handles + i * stride));
        unsigned shard = index_shard(hash);
        if (++needed[shard] > index->shards[shard].room &&
            !rebuild(accounts, index, shard, needed[shard], replaced))
            return false;
        index_prefetch(index, hash);
    }
    return true;
}

void midp_index_insert(struct index *index, mid_handle handle, mid_id id)
{
    uint64_t hash = index_hash(handle);
    unsigned shard = index_shard(hash);
    struct index_table *table = index_table(index, shard);
    uint64_t entry = entry_for(hash, id);
    size_t position = first_unused(table, entry);
    index->shards[shard].room -= entry_at(table, position) == INDEX_EMPTY;
    index->shards[shard].live++;
    atomic_store_explicit(&table->entries[position], entry, memory_order_release);
}

void midp_index_remove(struct index *index, mid_handle handle, mid_id id)
{
    uint64_t hash = index_hash(handle);
    unsigned shard = index_shard(hash);
    struct index_table *table = index_table(index, shard);
    uint64_t entry = entry_for(hash, id);
    size_t position = index_home(table, entry);
    while (entry_at(table, position) != entry)
        position = index_after(table, position);
    atomic_store_explicit(&table->entries[position], INDEX_DELETED, memory_order_relaxed);
    index->shards[shard].live--;

    /* No probe needs to pass a deleted entry that an empty one follows. */
    if (entry_at(table, index_after(table, position)) != INDEX_EMPTY)
        return;
    while (entry_at(table, position) == INDEX_DELETED) {
        atomic_store_explicit(&table->entries[position], INDEX_EMPTY, memory_order_relaxed);
        index->shards[shard].room++;
        position = (position == 0 ? table->capacity : position) - 1;
    }
}

void midp_index_shrink(struct accounts *accounts, struct index *index,
                       struct cds_list_head *replaced)
{
    for (unsigned shard = 0; shard < INDEX_SHARDS; shard++) {
        const struct index_table *table = index_table(index, shard);
        bool oversized =
            table && table->capacity > 16 * (index->shards[shard].live + SMALLEST_CAPACITY);
        /* Without memory, the large tables serve as well. */
        if (oversized && !rebuild(accounts, index, shard, 0, replaced))
            return;
    }
}

void midp_index_free_table(struct accounts *accounts, struct index_table *table)
{
    if (table)
        midp_free(accounts, MID_TAG_INDEX, table, index_table_size(table->capacity));
}

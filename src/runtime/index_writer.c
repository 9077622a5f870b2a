#include "runtime/index_writer.h"

#define SMALLEST_CAPACITY 32
#define ENTRIES_PER_STEP 32
#define LARGEST_SPARSE_CAPACITY 16384

/* Follows a table's entries, where no reader looks. */
struct trailer {
    struct cds_list_head link; /* once replaced, until a grace period has passed */
    struct index_table *table;
};

static struct trailer *trailer_of(struct index_table *table)
{
    return (struct trailer *)&table->entries[table->capacity];
}

static struct index_table *create_table(struct accounts *accounts, size_t capacity)
{
    size_t bytes =
        sizeof(struct index_table) + capacity * sizeof(uint64_t) + sizeof(struct trailer);
    struct index_table *table = midp_allocate_zeroed(accounts, MID_TAG_INDEX, bytes);
    if (table) {
        table->capacity = capacity;
        table->bytes = bytes;
        trailer_of(table)->table = table;
    }
    return table;
}

static size_t after(const struct index_table *table, size_t position)
{
    return position + 1 == table->capacity ? 0 : position + 1;
}

static uint64_t entry_at(const struct index_table *table, size_t position)
{
    return atomic_load_explicit(&table->entries[position], memory_order_relaxed);
}

static uint64_t entry_for(uint64_t hash, mid_id id)
{
    return (index_fragment(hash) & ~VALUE_PLACE_MASK) | (id & VALUE_PLACE_MASK);
}

static size_t first_unused(const struct index_table *table, uint64_t entry)
{
    size_t position = index_home(table, entry);
    while (entry_at(table, position) > INDEX_DELETED)
        position = after(table, position);
    return position;
}

/*
 * The newest methods, which tend to be the hottest, get the longest probes. So a table is kept
 * between a quarter and half full while that is cheap, and between three and four fifths after.
 */
static size_t capacity_for(size_t entries, size_t *most_entries)
{
    *most_entries = 2 * entries + SMALLEST_CAPACITY;
    if (2 * *most_entries <= LARGEST_SPARSE_CAPACITY)
        return 2 * *most_entries;
    *most_entries = entries / 3 * 4;
    return entries / 3 * 5;
}

/* Sizes the shard by what is live, and drops its deleted entries: so churn cannot degrade it. */
static bool rebuild(struct index_writer *writer, unsigned shard, size_t extra)
{
    size_t live = writer->shards[shard].live;
    size_t most_entries, capacity = capacity_for(live + extra, &most_entries);
    struct index_table *table = create_table(writer->accounts, capacity);
    if (!table)
        return false;

    struct index_table *old = index_table(writer->index, shard);
    for (size_t position = 0; old && position < old->capacity; position++) {
        uint64_t entry = entry_at(old, position);
        if (entry > INDEX_DELETED)
            atomic_init(&table->entries[first_unused(table, entry)], entry);
    }
    atomic_store_explicit(&writer->index->tables[shard], table, memory_order_release);
    writer->shards[shard].capacity = capacity;
    writer->shards[shard].room = most_entries - live;
    if (old)
        cds_list_add_tail(&trailer_of(old)->link, writer->replaced);
    return true;
}

static size_t steps_to_rebuild(const struct index_writer *writer, unsigned shard)
{
    const struct index_table *table = index_table(writer->index, shard);
    return table ? table->capacity / ENTRIES_PER_STEP : 0;
}

mid_status midp_index_prepare(struct index_writer *writer, const void *handles, size_t count,
                              size_t stride)
{
    uint32_t needed[INDEX_SHARDS] = {0};
    size_t steps = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = index_hash(*(const mid_handle *)((const char *)handles + i * stride));
        unsigned shard = index_shard(hash);
        if (++needed[shard] > writer->shards[shard].room) {
            if (steps >= MIDP_SLICE_STEPS)
                return MID_E_PENDING;
            /* A small table may be shrunk again in the pause, so it is no reason for one. */
            if (writer->shards[shard].live >= needed[shard] / 4)
                steps += steps_to_rebuild(writer, shard);
            if (!rebuild(writer, shard, needed[shard]))
                return MID_E_NO_MEMORY;
        }
        index_prefetch(writer, hash);
    }
    return MID_OK;
}

void midp_index_insert(struct index_writer *writer, mid_handle handle, mid_id id)
{
    uint64_t hash = index_hash(handle);
    unsigned shard = index_shard(hash);
    struct index_table *table = index_table(writer->index, shard);
    uint64_t entry = entry_for(hash, id);
    size_t position = first_unused(table, entry);
    writer->shards[shard].room -= entry_at(table, position) == INDEX_EMPTY;
    writer->shards[shard].live++;
    atomic_store_explicit(&table->entries[position], entry, memory_order_release);
}

void midp_index_remove(struct index_writer *writer, mid_handle handle, mid_id id)
{
    uint64_t hash = index_hash(handle);
    unsigned shard = index_shard(hash);
    struct index_table *table = index_table(writer->index, shard);
    uint64_t entry = entry_for(hash, id);
    size_t position = index_home(table, entry);
    while (entry_at(table, position) != entry)
        position = after(table, position);
    atomic_store_explicit(&table->entries[position], INDEX_DELETED, memory_order_relaxed);
    writer->shards[shard].live--;

    /* No probe needs to pass a deleted entry that an empty one follows. */
    if (entry_at(table, after(table, position)) != INDEX_EMPTY)
        return;
    while (entry_at(table, position) == INDEX_DELETED) {
        atomic_store_explicit(&table->entries[position], INDEX_EMPTY, memory_order_relaxed);
        writer->shards[shard].room++;
        position = (position == 0 ? table->capacity : position) - 1;
    }
}

void midp_index_shrink(struct index_writer *writer, struct budget *budget)
{
    for (unsigned shard = 0; shard < INDEX_SHARDS && budget->steps_left > 0; shard++) {
        if (writer->shards[shard].capacity <= 16 * (writer->shards[shard].live + SMALLEST_CAPACITY))
            continue;
        size_t steps = steps_to_rebuild(writer, shard);
        /* Without memory, the large tables serve as well. */
        if (!rebuild(writer, shard, 0))
            return;
        midp_spend(budget, steps);
    }
}

void midp_index_free_replaced(struct index_writer *writer, struct cds_list_head *link)
{
    struct index_table *table = cds_list_entry(link, struct trailer, link)->table;
    cds_list_del(link);
    midp_free(writer->accounts, MID_TAG_INDEX, table, table->bytes);
}

void midp_index_destroy(struct index_writer *writer)
{
    for (unsigned shard = 0; shard < INDEX_SHARDS; shard++) {
        struct index_table *table = index_table(writer->index, shard);
        if (table)
            midp_free(writer->accounts, MID_TAG_INDEX, table, table->bytes);
    }
}

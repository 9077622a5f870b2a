#include "base/table_pool.h"

#include "base/hot.h"

bool midp_pool_init(struct table_pool *pool, struct table *table, struct record_layout layout,
                    struct table_limits limits)
{
    *pool = (struct table_pool){.table = table,
                                .link_offset = layout.link_offset,
                                .end_limit = VALUE_FIRST_INDEX + limits.records,
                                .generations = limits.generations};
    table->record_size = layout.size;
    table->first_generation = limits.first_generation;
    atomic_init(&table->end, VALUE_FIRST_INDEX);
    return midp_region_reserve(&table->region, layout.tag, REGION_LEAK_ROOT,
                               pool->end_limit * layout.size);
}

static uint32_t *next_free(const struct table_pool *pool, uint32_t index)
{
    return (uint32_t *)((char *)table_record(pool->table, index) + pool->link_offset);
}

static uint32_t next_index(const struct table_pool *pool)
{
    return pool->first_free ? pool->first_free : table_end(pool->table);
}

IN_REGISTERING void midp_pool_prefetch(const struct table_pool *pool)
{
    __builtin_prefetch(table_record(pool->table, next_index(pool)), 1);
}

IN_REGISTERING mid_status midp_pool_prepare(struct accounts *accounts, struct table_pool *pool,
                                            uint32_t *index)
{
    *index = next_index(pool);
    if (*index == pool->end_limit)
        return MID_E_LIMIT;
    size_t size = (*index + 1) * pool->table->record_size;
    return midp_region_commit(accounts, &pool->table->region, size) ? MID_OK : MID_E_NO_MEMORY;
}

IN_REGISTERING uint64_t midp_pool_set_aside(struct table_pool *pool)
{
    struct table *table = pool->table;
    uint32_t index = next_index(pool);
    if (pool->first_free)
        pool->first_free = *next_free(pool, index);
    else
        atomic_store_explicit(&table->end, index + 1, memory_order_release);

    struct table_slot *slot = table_record(table, index);
    uint32_t use = atomic_load_explicit(&slot->uses, memory_order_relaxed);
    uint64_t generation = (table->first_generation + use) & VALUE_FIELD_MASK;
    return generation << VALUE_GENERATION_SHIFT | (uint64_t)index << VALUE_INDEX_SHIFT;
}

IN_REGISTERING uint64_t midp_pool_take(struct table_pool *pool)
{
    uint64_t value = midp_pool_set_aside(pool);
    table_count_use(table_record(pool->table, value_index(value)));
    return value;
}

void midp_pool_give_back(struct table_pool *pool, uint32_t index)
{
    struct table_slot *slot = table_record(pool->table, index);
    if (atomic_load_explicit(&slot->uses, memory_order_relaxed) == pool->generations) {
        pool->retired++;
        return;
    }
    *next_free(pool, index) = 0;
    if (pool->first_free)
        *next_free(pool, pool->last_free) = index;
    else
        pool->first_free = index;
    pool->last_free = index;
}

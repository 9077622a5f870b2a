#include "table.h"

bool midp_table_init(struct table *table, mid_tag tag, size_t record_size,
                     struct table_limits limits, uint32_t first_generation)
{
    table->record_size = record_size;
    atomic_init(&table->end, VALUE_FIRST_INDEX);
    table->end_limit = VALUE_FIRST_INDEX + limits.records;
    table->first_generation = first_generation;
    table->generations = limits.generations;
    return midp_region_reserve(&table->region, tag, REGION_LEAK_ROOT,
                               table->end_limit * record_size);
}

mid_status midp_table_prepare(struct accounts *accounts, struct table *table, uint32_t *index)
{
    *index = table->first_free ? table->first_free : table_end(table);
    if (*index == table->end_limit)
        return MID_E_LIMIT;
    size_t size = (*index + 1) * table->record_size;
    return midp_region_commit(accounts, &table->region, size) ? MID_OK : MID_E_NO_MEMORY;
}

uint64_t midp_table_take(struct table *table)
{
    uint32_t index = table->first_free ? table->first_free : table_end(table);
    struct table_slot *slot = table_record(table, index);
    if (table->first_free)
        table->first_free = slot->next_free;
    else
        atomic_store_explicit(&table->end, index + 1, memory_order_release);

    uint32_t use = atomic_load_explicit(&slot->uses, memory_order_relaxed);
    atomic_store_explicit(&slot->uses, use + 1, memory_order_relaxed);
    uint64_t generation = (table->first_generation + use) & VALUE_FIELD_MASK;
    return generation << VALUE_GENERATION_SHIFT | (uint64_t)index << VALUE_INDEX_SHIFT;
}

void midp_table_give_back(struct table *table, uint32_t index)
{
    struct table_slot *slot = table_record(table, index);
    if (atomic_load_explicit(&slot->uses, memory_order_relaxed) == table->generations) {
        table->retired++;
        return;
    }
    slot->next_free = 0;
    if (table->first_free)
        ((struct table_slot *)table_record(table, table->last_free))->next_free = index;
    else
        table->first_free = index;
    table->last_free = index;
}

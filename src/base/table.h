/*
 * Records that are recycled but never unmapped, and the generations that name each use of one.
 * So an out-of-date value can be checked against its record with no lock and no read section.
 * All here is signal-safe; table_pool.h hands the records out.
 */
#ifndef MIDP_TABLE_H
#define MIDP_TABLE_H

#include "base/region.h"
#include "base/value.h"

/* The first member of every record. */
struct table_slot {
    _Atomic uint32_t uses;
};

struct table {
    struct region region;
    size_t record_size;
    uint32_t first_generation;
    _Atomic uint32_t end; /* one past the last index ever used */
};

static inline uint32_t table_end(const struct table *table)
{
    /* Pairs with midp_pool_set_aside(): records below the end are mapped. */
    return atomic_load_explicit(&table->end, memory_order_acquire);
}

static inline void *table_record(const struct table *table, uint32_t index)
{
    return table->region.base + (size_t)index * table->record_size;
}

/* Good for table_record() alone. A hot loop keeps it in registers across its acquiring loads. */
static inline struct table table_copy(const struct table *table)
{
    return (struct table){.region.base = table->region.base, .record_size = table->record_size};
}

/* Issues the record's next generation. One thread has the record at a time. */
static inline void table_count_use(struct table_slot *slot)
{
    uint32_t uses = atomic_load_explicit(&slot->uses, memory_order_relaxed);
    atomic_store_explicit(&slot->uses, uses + 1, memory_order_relaxed);
}

/* Whether the generation and index of any word were ever issued. */
static inline bool table_issued(const struct table *table, uint64_t value)
{
    uint32_t index = value_index(value);
    if (index < VALUE_FIRST_INDEX || index >= table_end(table))
        return false;
    const struct table_slot *slot = table_record(table, index);
    uint32_t use = (value_generation(value) - table->first_generation) & VALUE_FIELD_MASK;
    return use < atomic_load_explicit(&slot->uses, memory_order_relaxed);
}

#endif

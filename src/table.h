/*
 * Records that are recycled but never unmapped, and the generations that name each use of one.
 * So an out-of-date value can be checked against its record with no lock and no read section.
 */
#ifndef MIDP_TABLE_H
#define MIDP_TABLE_H

#include "region.h"
#include "value.h"

/* The first member of every record. */
struct table_slot {
    _Atomic uint32_t uses;
    uint32_t next_free;
};

struct table {
    struct region region;
    size_t record_size;
    _Atomic uint32_t end; /* one past the last index ever used */
    uint32_t end_limit;
    uint32_t first_generation;
    uint32_t generations;
    /* First in, first out: that spreads generations, and keeps freed blocks describable longest. */
    uint32_t first_free, last_free;
    uint64_t retired;
};

struct table_limits {
    uint32_t records;
    uint32_t generations;
};

bool midp_table_init(struct table *table, mid_tag tag, size_t record_size,
                     struct table_limits limits, uint32_t first_generation);

/* Under the mutex. Makes sure that the next take succeeds, and says which index that will use. */
mid_status midp_table_prepare(struct accounts *accounts, struct table *table, uint32_t *index);

/* Under the mutex, after a prepare. Returns a value never returned before, with 0 low bits. */
uint64_t midp_table_take(struct table *table);

/* Under the mutex. */
void midp_table_give_back(struct table *table, uint32_t index);

static inline uint32_t table_end(const struct table *table)
{
    /* Pairs with midp_table_take(): records below the end are mapped. */
    return atomic_load_explicit(&table->end, memory_order_acquire);
}

static inline void *table_record(const struct table *table, uint32_t index)
{
    return table->region.base + (size_t)index * table->record_size;
}

/* Signal-safe. Whether the generation and index of any word were ever issued. */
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

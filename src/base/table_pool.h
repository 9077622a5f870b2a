/* Hands out a table's records and takes them back. Needs the mutex. */
#ifndef MIDP_TABLE_POOL_H
#define MIDP_TABLE_POOL_H

#include "base/accounts.h"
#include "base/table.h"

struct record_layout {
    mid_tag tag;
    size_t size;
    size_t link_offset; /* of a uint32_t that the pool may use while the record is free */
};

struct table_limits {
    uint32_t records;
    uint32_t generations;
    uint32_t first_generation;
};

struct table_pool {
    struct table *table;
    size_t link_offset;
    uint32_t end_limit;
    uint32_t generations;
    /* First in, first out: that spreads generations, and keeps freed blocks describable longest. */
    uint32_t first_free, last_free;
    uint64_t retired;
};

/* Also sets the table up, and reserves its region. */
bool midp_pool_init(struct table_pool *pool, struct table *table, struct record_layout layout,
                    struct table_limits limits);

/* Of the record that the next take will give. */
void midp_pool_prefetch(const struct table_pool *pool);

/* Makes sure that the next take succeeds, and says which index that will use. */
mid_status midp_pool_prepare(struct accounts *accounts, struct table_pool *pool, uint32_t *index);

/* After a prepare. Returns a value never returned before, with 0 low bits. */
uint64_t midp_pool_take(struct table_pool *pool);

/* The same, but the value does not count as issued until table_count_use(). */
uint64_t midp_pool_set_aside(struct table_pool *pool);

void midp_pool_give_back(struct table_pool *pool, uint32_t index);

#endif

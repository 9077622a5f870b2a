/* Changing the index that read/index.h describes. Needs the mutex. */
#ifndef MIDP_INDEX_WRITER_H
#define MIDP_INDEX_WRITER_H

#include "base/list.h"
#include "base/lock.h"
#include "read/index.h"

struct index_writer {
    struct index *index;
    struct accounts *accounts;
    struct cds_list_head *replaced; /* gets the tables that may be freed after a grace period */
    struct {
        size_t live;
        size_t capacity; /* as in its table, which the collector would miss in the cache */
        size_t room;     /* empty entries that may still be filled */
    } shards[INDEX_SHARDS];
};

/*
 * Makes room for the inserts that follow. `handles` are `stride` bytes apart. MID_E_PENDING when it
 * has done a slice of rebuilding and needs more: let others have the mutex, and start again.
 */
mid_status midp_index_prepare(struct index_writer *writer, const void *handles, size_t count,
                              size_t stride);

void midp_index_insert(struct index_writer *writer, mid_handle handle, mid_id id);

/* The pair must be present. */
void midp_index_remove(struct index_writer *writer, mid_handle handle, mid_id id);

/* Replaces tables that are mostly empty. Not between a prepare and its inserts. */
void midp_index_shrink(struct index_writer *writer, struct budget *budget);

/* Takes a table out of a list of replaced ones, and frees it. */
void midp_index_free_replaced(struct index_writer *writer, struct cds_list_head *link);

void midp_index_destroy(struct index_writer *writer);

/* Starts the cache miss that a change to this handle's entry will have, so that several overlap. */
static inline void index_prefetch(const struct index_writer *writer, uint64_t hash)
{
    const struct index_table *table = index_table(writer->index, index_shard(hash));
    if (!table)
        return;
    /* A probe often runs on into the next cache line. */
    uintptr_t home = (uintptr_t)&table->entries[index_home(table, index_fragment(hash))];
    __builtin_prefetch((void *)home, 1);
    __builtin_prefetch((void *)(home + CACHE_LINE), 1);
}

#endif

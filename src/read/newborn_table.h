/*
 * Handle -> ID, for the latest newborn of each handle, until its adoption has put the pair in the
 * index. Signal-safe. A newborn that finds no free entry, or whose table is replaced, is not found
 * until then, and its method may get a second ID.
 */
#ifndef MIDP_NEWBORN_TABLE_H
#define MIDP_NEWBORN_TABLE_H

#include <methodid/methodid.h>

#include <stdatomic.h>

struct view;

#define NEWBORN_PROBES 16

struct newborn_table {
    struct newborn_table *smaller; /* the one that it replaced, kept for late readers */
    size_t homes;
    _Atomic mid_id ids[]; /* NEWBORN_PROBES more than `homes`; 0 where free */
};

static inline size_t newborn_table_size(size_t homes)
{
    return sizeof(struct newborn_table) + (homes + NEWBORN_PROBES) * sizeof(mid_id);
}

void midp_newborn_prefetch(const struct view *view, mid_handle handle);

/* In a read section, or under the mutex. 0 if there is none. Its class may have been unloaded. */
mid_id midp_newborn_find(const struct view *view, mid_handle handle);

/* In a read section. The ID, which is published, takes the place of the handle's earlier ones. */
void midp_newborn_enter(struct view *view, mid_handle handle, mid_id id);

/* Accepts an ID that is not there. */
void midp_newborn_leave(struct view *view, mid_handle handle, mid_id id);

#endif

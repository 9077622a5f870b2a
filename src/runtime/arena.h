/*
 * The life of an arena, where first sight copies symbols (read/nursery.h). It takes two grace
 * periods to end one: for the sightings that still write in it, then for the readers of its
 * symbols.
 */
#ifndef MIDP_ARENA_H
#define MIDP_ARENA_H

#include "base/list.h"
#include "read/nursery.h"

struct runtime;

/* With one reference, for the sightings. NULL without memory. */
struct arena *midp_arena_create(struct runtime *runtime, size_t size);

/* Once no new sighting can find it. */
void midp_arena_withdraw(struct runtime *runtime, struct arena *arena);

/* Takes a withdrawn arena out of its list, after a grace period and midp_take_newborns(). */
void midp_arena_ripen(struct runtime *runtime, struct cds_list_head *link);

/* Each method whose symbols are in it has a reference. */
void midp_arena_get(struct arena *arena);
void midp_arena_put(struct runtime *runtime, struct arena *arena);

/* Accepts NULL. */
void midp_arena_free(struct runtime *runtime, struct arena *arena);

#endif

/*
 * Handle arrays, packed together. From malloc they would lie between the symbols, and a resolve
 * would range over eight times as many pages. Needs the mutex.
 *
 * The slab is cut into chunks of 64 units, each with a bitmap. Free neighbours thus join by
 * themselves, and what one size of array gave back serves any other.
 */
#ifndef MIDP_SLAB_H
#define MIDP_SLAB_H

#include "base/accounts.h"
#include "base/list.h"
#include "base/region.h"

#define SLAB_UNIT 16
#define SLAB_LARGEST_UNITS 32

struct slab {
    struct region region;
    size_t used;
    /* By the most units that they can give at once, up to the largest request. */
    struct cds_list_head chunks[SLAB_LARGEST_UNITS + 1];
};

bool midp_slab_init(struct slab *slab, size_t size);

/* A large array, or any once the slab is full, comes from malloc. */
void *midp_slab_allocate(struct accounts *accounts, struct slab *slab, size_t size);

/* Accepts NULL. */
void midp_slab_free(struct accounts *accounts, struct slab *slab, void *memory, size_t size);

#endif

/*
 * Handle arrays, packed together. From malloc they would lie between the symbols, and a resolve
 * would range over eight times as many pages. Needs the mutex.
 */
#ifndef MIDP_SLAB_H
#define MIDP_SLAB_H

#include "base/accounts.h"
#include "base/region.h"

#define SLAB_UNIT 16
#define SLAB_LARGEST 512

struct slab {
    struct region region;
    size_t used;
    void *free_lists[SLAB_LARGEST / SLAB_UNIT + 1]; /* by size in units */
};

/* A large array, or any once the slab is full, comes from malloc. */
void *midp_slab_allocate(struct accounts *accounts, struct slab *slab, size_t size);

/* Accepts NULL. */
void midp_slab_free(struct accounts *accounts, struct slab *slab, void *memory, size_t size);

#endif

/* Small stand-ins for HotSpot's two designs. Neither is HotSpot's code, and neither keeps names. */
#ifndef BENCH_STAND_INS_H
#define BENCH_STAND_INS_H

#include "bench.h"

/* Up to JDK 25: an ID points to a slot that is never freed. Returns the first; the rest follow. */
mid_handle *raw_create(size_t methods);
void raw_resolve(const uint64_t *ids, size_t count, mid_handle *handles);

/*
 * JDK 26: an ID is a counter, and its own hash in a table of chains up to five long. It has none of
 * the locks and fences that HotSpot's needs, and so is the faster.
 */
struct hash *hash_create(size_t methods);

/* Returns the class's first ID; the rest follow. */
uint64_t hash_add_class(struct hash *hash, size_t class_number);
void hash_remove_class(struct hash *hash, uint64_t first_id);
void hash_resolve(const struct hash *hash, const uint64_t *ids, size_t count, mid_handle *handles);

#endif

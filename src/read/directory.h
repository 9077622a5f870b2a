/*
 * ID -> state and handle, with one comparison.
 *
 * A live entry's key is its block's last ID minus 65535, so `id - key < 65536` says that the ID is
 * one of the 65536 values that end there. Of those, the ones with this entry's index are exactly
 * the block's IDs: the comparison checks the generation, the offset and the state at once.
 * An unloaded entry's key is two indexes lower, which no ID of this entry can match as live.
 *
 * An unpublished entry's key is 0, as is all of the directory beyond what is in use, so no bounds
 * check is needed. 0 would match indexes 0 and 2; those are never issued and hold another key.
 */
#ifndef MIDP_DIRECTORY_H
#define MIDP_DIRECTORY_H

#include "read/records.h"

#define DIRECTORY_ENTRIES (VALUE_FIELD_MASK + 1)
#define DIRECTORY_SPAN (VALUE_LOW_MASK + 1)
#define DIRECTORY_UNLOADED_SHIFT (2 * DIRECTORY_SPAN)
#define DIRECTORY_RESERVED_KEY (UINT64_C(1) << 32)

struct directory_entry {
    _Atomic uint64_t key;
    /* Where the handle of the ID `key` would be. Stable in a section that saw the key match. */
    uintptr_t handles_origin;
};

static inline struct directory_entry *directory_entry(const struct region *directory, mid_id id)
{
    return (struct directory_entry *)directory->base + value_index(id);
}

static inline uint64_t directory_key(const struct directory_entry *entry)
{
    /* Pairs with publish() in runtime/block.c: a reader that matches the key sees the whole block.
     */
    return atomic_load_explicit(&entry->key, memory_order_acquire);
}

static inline bool key_is_live(uint64_t key, mid_id id)
{
    return id - key < DIRECTORY_SPAN;
}

static inline bool key_is_published(uint64_t key, mid_id id)
{
    return key_is_live(key, id) || key_is_live(key + DIRECTORY_UNLOADED_SHIFT, id);
}

/* The ID that an index and offset have under a published key. */
static inline mid_id key_complete(uint64_t key, uint64_t place)
{
    return ((key + VALUE_LOW_MASK) & ~VALUE_PLACE_MASK) | place;
}

/* 0 if the method has been retired or cleared since the key was read. */
static inline mid_handle directory_handle(const struct directory_entry *entry, uint64_t live_key,
                                          mid_id id)
{
    handle_slot *slot = (handle_slot *)(entry->handles_origin + (id - live_key) * sizeof *slot);
    /* Pairs with the store in a rebind: a reader of the new handle sees the moved method. */
    return atomic_load_explicit(slot, memory_order_acquire);
}

#endif

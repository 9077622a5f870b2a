/*
 * ID -> state and handle, with one comparison. An entry's key is laid out like its block's last ID,
 * with the state and two tags in place of the index:
 *
 *   ID    generation:24 | index:24                                     | offset:16
 *   key   generation:24 | 0:2 | loader's tag:10 | class's tag:10 | state:2 | last offset:16
 *
 * Take the tags out of the key, and the index out of the ID. The key minus the ID is then below
 * 65536 only if the generations match, the state is 0, which is live, and the block has the offset.
 *
 * Any word can be looked up with no bounds check. The directory's size is a power of two, and all
 * of it is readable. Index bits beyond that size stay in the ID, and spoil the comparison. Keys are
 * stored inverted, so that memory which was never written holds KEY_UNPUBLISHED.
 */
#ifndef MIDP_DIRECTORY_H
#define MIDP_DIRECTORY_H

#include "read/records.h"
#include "read/warnings.h"

#define KEY_UNPUBLISHED UINT64_MAX
#define KEY_STATE (UINT64_C(3) << VALUE_INDEX_SHIFT)
#define KEY_CLEARED (UINT64_C(2) << VALUE_INDEX_SHIFT)
#define KEY_CLASS_TAG_SHIFT (VALUE_INDEX_SHIFT + 2)
#define KEY_LOADER_TAG_SHIFT (KEY_CLASS_TAG_SHIFT + WARNING_TAG_BITS)
#define KEY_TAGS (VALUE_PLACE_MASK & ~(KEY_STATE | VALUE_LOW_MASK))

/* Fewer would leave index bits in an ID that could pass for a state. */
#define DIRECTORY_FEWEST_ENTRIES 8

struct directory_entry {
    _Atomic uint64_t inverted_key;
    /* Plus an ID, its handle's address in words. Stable in a section that saw the key match. */
    uintptr_t handles_origin;
};

/* Hot loops copy this, or each acquiring load would make the compiler read it again. */
struct directory {
    char *entries;
    uint64_t offset_mask; /* the bits that an entry's offset in bytes can have */
    uint64_t id_mask;     /* the bits of an ID that do not choose its entry */
};

#define DIRECTORY_OFFSET_SHIFT (VALUE_INDEX_SHIFT - __builtin_ctz(sizeof(struct directory_entry)))

static inline struct directory directory_over(char *memory, size_t entries)
{
    return (struct directory){memory, (entries - 1) * sizeof(struct directory_entry),
                              ~((entries - 1) << VALUE_INDEX_SHIFT)};
}

static inline struct directory_entry *directory_entry(struct directory directory, mid_id id)
{
    return (struct directory_entry *)(directory.entries +
                                      ((id >> DIRECTORY_OFFSET_SHIFT) & directory.offset_mask));
}

static inline uint64_t directory_key(const struct directory_entry *entry)
{
    /* Pairs with directory_set_key(): a reader that matches it sees the whole block. */
    return ~atomic_load_explicit(&entry->inverted_key, memory_order_acquire);
}

static inline void directory_set_key(struct directory_entry *entry, uint64_t key)
{
    atomic_store_explicit(&entry->inverted_key, ~key, memory_order_release);
}

static inline uint64_t live_key(mid_id last_id, mid_class klass, mid_loader loader)
{
    return (last_id & ~(KEY_TAGS | KEY_STATE)) | warning_tag(klass) << KEY_CLASS_TAG_SHIFT |
           warning_tag(loader) << KEY_LOADER_TAG_SHIFT;
}

static inline bool key_is_live(struct directory directory, uint64_t key, mid_id id)
{
    return (key & ~KEY_TAGS) - (id & directory.id_mask) <= VALUE_LOW_MASK;
}

static inline bool key_is_published(struct directory directory, uint64_t key, mid_id id)
{
    return key_is_live(directory, key & ~KEY_CLEARED, id);
}

/* key_is_live() for an index and offset from the handle index, which has no generations. */
static inline bool key_has_live_place(uint64_t key, uint64_t place)
{
    return (key & (KEY_STATE | VALUE_LOW_MASK)) - value_low(place) <= VALUE_LOW_MASK;
}

/* The ID that an index and offset have under a published key. */
static inline mid_id key_complete(uint64_t key, uint64_t place)
{
    return (key & ~VALUE_PLACE_MASK) | (place & VALUE_PLACE_MASK);
}

/* Whether the block's class or loader may be unloaded but not yet swept. */
static inline bool key_is_warned_of(const struct warnings *warnings, uint64_t key)
{
    return is_warned_of(warnings, (key >> KEY_CLASS_TAG_SHIFT) % WARNING_TAGS,
                        (key >> KEY_LOADER_TAG_SHIFT) % WARNING_TAGS);
}

static inline mid_handle handle_at_word(uintptr_t word)
{
    /* Pairs with set_handle() in runtime/method.c: a reader of a new handle sees what moved. */
    return atomic_load_explicit((handle_slot *)(word * sizeof(handle_slot)), memory_order_acquire);
}

/* For a key that was live. 0 if the method has been retired or swept since. */
static inline mid_handle directory_handle(const struct directory_entry *entry, mid_id id)
{
    return handle_at_word(entry->handles_origin + id);
}

#endif

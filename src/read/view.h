/* A registry as its readers see it. Nothing here needs the mutex, and all of it is signal-safe. */
#ifndef MIDP_VIEW_H
#define MIDP_VIEW_H

#include "read/directory.h"
#include "read/index.h"
#include "read/nursery.h"
#include "read/readers.h"

/* A mid_agent is a serial number, then the slot in its low bits. */
#define AGENT_SLOT_MASK (MID_MAX_AGENTS - 1)

struct view {
    /* Read by every reader, and seldom written. */
    struct directory directory;
    struct table blocks;
    struct readers readers;
    struct index index;
    _Atomic mid_agent agents[MID_MAX_AGENTS]; /* MID_NO_AGENT in a slot that has none */
    struct table classes;
    struct table loaders;
    struct region directory_region;
    struct region stacks; /* with MID_RECORD_STACKS, one for each block */

    _Alignas(CACHE_LINE) struct nursery nursery;
    struct warnings warnings;
    _Alignas(CACHE_LINE) _Atomic uint64_t capture_misses;
    _Atomic uint64_t stale_resolves;
    _Atomic uint64_t busy_sections;
};

static inline uint32_t agent_bit(mid_agent agent)
{
    return UINT32_C(1) << (agent & AGENT_SLOT_MASK);
}

static inline bool agent_is_attached(const struct view *view, mid_agent agent)
{
    /* Sequentially consistent for the sake of slot_is_free() in reclaim/attach.c. */
    return agent != MID_NO_AGENT && atomic_load_explicit(&view->agents[agent & AGENT_SLOT_MASK],
                                                         memory_order_seq_cst) == agent;
}

/* Whether the directory may still call a block live whose class or loader has been unloaded. */
static inline bool unloads_are_unswept(const struct view *view)
{
    return warnings_total(&view->warnings) != 0;
}

static inline struct block_view *view_block(const struct view *view, mid_id id)
{
    return table_record(&view->blocks, value_index(id));
}

/* In a read section, between the loads of a live key and of its handle. */
static inline bool awaits_sweep(const struct view *view, uint64_t key, mid_id id)
{
    return caa_unlikely(key_is_warned_of(&view->warnings, key)) &&
           !class_is_live(view_block(view, id)->klass);
}

/* In a read section. The ID's handle, or 0. `unswept` must have been read before `key` was. */
static inline mid_handle handle_under_live_key(const struct view *view,
                                               const struct directory_entry *entry, uint64_t key,
                                               mid_id id, bool unswept)
{
    return unswept && awaits_sweep(view, key, id) ? 0 : directory_handle(entry, id);
}

/* As handle_under_live_key(), for a key that may not be live. */
static inline mid_handle live_handle(const struct view *view, const struct directory_entry *entry,
                                     uint64_t key, mid_id id, bool unswept)
{
    bool live = key_is_live(view->directory, key, id);
    return live ? handle_under_live_key(view, entry, key, id, unswept) : 0;
}

/* In a read section. Whether the block at an index entry's place is live, with that handle. */
static inline bool place_has_handle(const struct view *view, struct directory directory,
                                    bool unswept, uint64_t place, mid_handle handle, mid_id *id)
{
    const struct directory_entry *entry = directory_entry(directory, place);
    uint64_t key = directory_key(entry);
    *id = key_complete(key, place);
    if (caa_unlikely(!key_has_live_place(key, place)) ||
        (unswept && awaits_sweep(view, key, place)))
        return false;
    /* A retired method's slot holds 0, which must not match. */
    return caa_likely(directory_handle(entry, *id) == handle) && caa_likely(handle != 0);
}

static inline uint64_t key_of(const struct view *view, mid_id id)
{
    return directory_key(directory_entry(view->directory, id));
}

static inline bool id_is_published(const struct view *view, mid_id id)
{
    return key_is_published(view->directory, key_of(view, id), id);
}

/* Tells STALE from INVALID, for a word that does not match its entry's key. */
static inline bool id_was_reclaimed(const struct view *view, uint64_t key, mid_id id)
{
    bool past_end_of_block = key_is_published(view->directory, key, id & ~VALUE_LOW_MASK);
    return !past_end_of_block && table_issued(&view->blocks, id);
}

/* The record, if the value is live; else MID_E_UNLOADED or MID_E_INVALID. */
mid_status midp_find_class(const struct view *view, mid_class value, struct class_view **klass);
mid_status midp_find_loader(const struct view *view, mid_loader value, struct unloadable **loader);

/*
 * In a read section, or under the mutex. A live ID of the handle, or 0. If `method` is not NULL,
 * only one that is that method, whose class has been seen live. Here and below, none of its strings
 * is NULL.
 */
mid_id midp_find_live(const struct view *view, mid_handle handle, const mid_sighting *method);

/* In a read section. Whether a published ID has that class, and resolves to those symbols. */
bool midp_is_same_method(const struct view *view, mid_id id, const mid_sighting *method);

/* In a read section that has seen the class live. Registers the method, but sets no mark. */
mid_status midp_sight(struct view *view, struct class_view *klass, const mid_sighting *method,
                      mid_id *id);

/* In a read section. Leaves the counters alone. */
void midp_resolve(const struct view *view, mid_id id, mid_method_info *info);

/* mid_read_begin() and mid_resolve_copy(). `view` may be NULL. */
mid_status midp_read_begin(struct view *view, mid_agent agent, mid_section *section);
mid_status midp_resolve_copy(struct view *view, mid_id id, char *buffer, size_t buffer_size,
                             mid_method_info *info, size_t info_size);

#endif

/* Handles -> IDs, and the marks that tell an agent which blocks it has used. Signal-safe. */
#include "read/view.h"

#include <string.h>

#define CHUNK 64

/* Whether the block at an index entry's place is live and has the handle there. */
static inline bool has_handle(const struct view *view, struct directory directory, bool unswept,
                              uint64_t place, mid_handle handle, mid_id *id)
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

static inline mid_id confirm_live(const void *context, uint64_t place, mid_handle handle)
{
    const struct view *view = context;
    mid_id id;
    return has_handle(view, view->directory, unloads_are_unswept(view), place, handle, &id) ? id
                                                                                            : 0;
}

mid_id midp_find_live(const struct view *view, mid_handle handle)
{
    return index_find(&view->index, handle, confirm_live, view);
}

static inline void mark(struct block_view *block, uint32_t bit)
{
    /* Mostly a read, so that samplers do not fight over the line. The section's end orders it. */
    if (caa_unlikely(!(atomic_load_explicit(&block->marks, memory_order_relaxed) & bit)))
        atomic_fetch_or_explicit(&block->marks, bit, memory_order_relaxed);
}

/* On failure the IDs are zeroed, so that none can be stored without its mark. */
static mid_status begin_marking(const mid_section *section, mid_id *ids, size_t count,
                                uint32_t *bit)
{
    if (count > MID_MAX_BATCH)
        return MID_E_LIMIT;
    if (count > 0 && !ids)
        return MID_E_ARGUMENT;
    uint64_t lease = section && section->reader ? reader_lease(section->reader) : LEASE_FREE;
    bool has_agent = lease != LEASE_FREE && lease != LEASE_WITHOUT_AGENT;
    if (caa_likely(has_agent && agent_is_attached(section->reader->view, lease))) {
        *bit = agent_bit(lease);
        return MID_OK;
    }
    if (count > 0)
        memset(ids, 0, count * sizeof *ids);
    return has_agent ? MID_E_DETACHED : MID_E_ARGUMENT;
}

static inline mid_handle handle_at(const char *handles, size_t i, size_t stride)
{
    mid_handle handle;
    memcpy(&handle, handles + i * stride, sizeof handle);
    return handle;
}

static __attribute__((noinline)) mid_id capture_slowly(const struct view *view, mid_handle handle,
                                                       uint32_t bit)
{
    mid_id id = midp_find_live(view, handle);
    if (id)
        mark(view_block(view, id), bit);
    return id;
}

/*
 * Returns the misses. One frame is a chain of seven dependent loads, most of them cold in a signal
 * handler. Short passes over the chunk let many frames' loads overlap.
 */
static inline __attribute__((always_inline)) size_t capture_chunk(const struct view *view,
                                                                  const char *handles, size_t count,
                                                                  size_t stride, uint32_t bit,
                                                                  bool unswept, mid_id *ids)
{
    uint64_t guesses[CHUNK];
    for (size_t i = 0; i < count; i++)
        guesses[i] = index_guess(&view->index, handle_at(handles, i, stride));

    /* Copies, or each acquiring load would make the compiler read them again. */
    const struct directory directory = view->directory;
    const struct table blocks = table_copy(&view->blocks);
    size_t misses = 0;
    for (size_t i = 0; i < count; i++) {
        mid_handle handle = handle_at(handles, i, stride);
        mid_id id;
        if (has_handle(view, directory, unswept, guesses[i], handle, &id)) {
            mark(table_record(&blocks, value_index(guesses[i])), bit);
        } else {
            id = guesses[i] ? capture_slowly(view, handle, bit) : 0;
            misses += id == 0;
        }
        ids[i] = id;
    }
    return misses;
}

mid_status mid_capture(const mid_section *section, const void *handles, size_t count, size_t stride,
                       mid_id *ids)
{
    uint32_t bit;
    bool has_handles = count == 0 || (handles && stride >= sizeof(mid_handle));
    mid_status status = begin_marking(has_handles ? section : NULL, ids, count, &bit);
    if (status != MID_OK)
        return status;

    struct view *view = section->reader->view;
    uint64_t misses = 0;
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t chunk = count - done < CHUNK ? count - done : CHUNK;
        const char *first = (const char *)handles + done * stride;
        /* Two copies of the loop, so that the usual one has no test for warnings. */
        misses += unloads_are_unswept(view)
                      ? capture_chunk(view, first, chunk, stride, bit, true, ids + done)
                      : capture_chunk(view, first, chunk, stride, bit, false, ids + done);
    }
    count_up(&view->capture_misses, misses);
    return MID_OK;
}

mid_status mid_mark(const mid_section *section, mid_id *ids, size_t count)
{
    uint32_t bit;
    mid_status status = begin_marking(section, ids, count, &bit);
    if (status != MID_OK)
        return status;

    struct view *view = section->reader->view;
    bool unswept = unloads_are_unswept(view);
    uint64_t misses = 0;
    for (size_t i = 0; i < count; i++) {
        const struct directory_entry *entry = directory_entry(view->directory, ids[i]);
        if (live_handle(view, entry, directory_key(entry), ids[i], unswept)) {
            mark(view_block(view, ids[i]), bit);
        } else {
            ids[i] = 0;
            misses++;
        }
    }
    count_up(&view->capture_misses, misses);
    return MID_OK;
}

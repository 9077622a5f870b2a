/* Handles -> IDs, and the marks that tell an agent which blocks it has used. Signal-safe. */
#include "base/frames.h"
#include "base/hot.h"
#include "read/view.h"

#include <string.h>

#define CHUNK 64

static inline void mark(struct block_view *block, uint32_t bit)
{
    /* Mostly a read, so that samplers do not fight over the line. The section's end orders it. */
    if (caa_unlikely(!(atomic_load_explicit(&block->marks, memory_order_relaxed) & bit)))
        atomic_fetch_or_explicit(&block->marks, bit, memory_order_relaxed);
}

/* On failure the IDs are zeroed, so that none can be stored without its mark. */
static IN_SAMPLING mid_status begin_marking(const mid_section *section, mid_id *ids, size_t count,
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
    mid_id id = midp_find_live(view, handle, NULL);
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
        if (place_has_handle(view, directory, unswept, guesses[i], handle, &id)) {
            mark(table_record(&blocks, value_index(guesses[i])), bit);
        } else {
            bool may_be_known = guesses[i] || newborn_table(&view->nursery);
            id = may_be_known ? capture_slowly(view, handle, bit) : 0;
            misses += id == 0;
        }
        ids[i] = id;
    }
    return misses;
}

mid_status mid_capture(const mid_section *section, const void *handles, size_t count, size_t stride,
                       mid_id *ids)
{
    PASS_ON(reader_of(section), mid_capture, section, handles, count, stride, ids);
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
    section->reader->misses += misses;
    return MID_OK;
}

mid_status mid_capture_frames(const mid_section *section, const mid_frames *frames)
{
    PASS_ON(reader_of(section), mid_capture_frames, section, frames);
    struct frame_cursor cursor;
    mid_id ids[FRAMES_AT_ONCE];
    uint32_t bit;
    mid_status status = frames_open(frames, &cursor);
    if (status == MID_OK)
        status = begin_marking(section, NULL, 0, &bit);
    while (status == MID_OK && frames_gather(&cursor)) {
        status = mid_capture(section, cursor.words, cursor.count, sizeof *cursor.words, ids);
        if (status == MID_OK)
            frames_replace(&cursor, ids);
    }
    return status;
}

static mid_status read_sighting(const mid_sighting *given, mid_sighting *method)
{
    mid_status status =
        given ? SIZED_READ(mid_sighting, method, given, given->size) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    method->name = method->name ? method->name : "";
    method->signature = method->signature ? method->signature : "";
    method->class_name = method->class_name ? method->class_name : "";
    method->source_file = method->source_file ? method->source_file : "";
    return method->handle && (method->lines || method->line_count == 0) ? MID_OK : MID_E_ARGUMENT;
}

/* A sighting reads several tables in turn. None of these addresses depends on another's miss. */
static void prefetch_for_sight(const struct view *view, const mid_sighting *method)
{
    const uint64_t hash = index_hash(method->handle);
    const struct index_table *index = index_table(&view->index, index_shard(hash));
    const mid_id spare = atomic_load_explicit(&view->nursery.spare_block, memory_order_relaxed);
    __builtin_prefetch(table_record(&view->classes, value_index(method->klass)));
    __builtin_prefetch(atomic_load_explicit(&view->nursery.arena, memory_order_relaxed));
    __builtin_prefetch(view_block(view, spare));
    __builtin_prefetch(index);
    midp_newborn_prefetch(view, method->handle);
    if (index)
        __builtin_prefetch(&index->entries[index_home(index, index_fragment(hash))]);
}

static mid_status find_or_sight(struct view *view, const mid_sighting *method, mid_id *id)
{
    prefetch_for_sight(view, method);
    struct class_view *klass;
    mid_status status = midp_find_class(view, method->klass, &klass);
    if (status != MID_OK)
        return status;
    *id = midp_find_live(view, method->handle, method);
    return *id ? MID_OK : midp_sight(view, klass, method, id);
}

IN_SIGHTING mid_status mid_capture_method(const mid_section *section, const mid_sighting *sighting,
                                          mid_id *id)
{
    if (id)
        *id = 0;
    PASS_ON(reader_of(section), mid_capture_method, section, sighting, id);
    PREFETCH_CODE(sighting);
    uint32_t bit;
    mid_sighting method;
    mid_status status = begin_marking(section, id, 1, &bit);
    if (status != MID_OK)
        return status;
    status = read_sighting(sighting, &method);
    if (status == MID_OK)
        status = find_or_sight(section->reader->view, &method, id);
    if (status == MID_OK)
        mark(view_block(section->reader->view, *id), bit);
    return status;
}

/* Lets the three cache misses of each ID overlap with those of others. It reads no block. */
static void prefetch_for_marks(const struct view *view, const mid_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(directory_entry(view->directory, ids[i]));
        __builtin_prefetch(view_block(view, ids[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const struct directory_entry *entry = directory_entry(view->directory, ids[i]);
        if (key_is_live(view->directory, directory_key(entry), ids[i]))
            __builtin_prefetch(
                (const void *)((entry->handles_origin + ids[i]) * sizeof(handle_slot)));
    }
}

IN_SAMPLING mid_status mid_mark(const mid_section *section, mid_id *ids, size_t count)
{
    PASS_ON(reader_of(section), mid_mark, section, ids, count);
    uint32_t bit;
    mid_status status = begin_marking(section, ids, count, &bit);
    if (status != MID_OK)
        return status;

    struct view *view = section->reader->view;
    bool unswept = unloads_are_unswept(view);
    uint64_t misses = 0;
    prefetch_for_marks(view, ids, count < CHUNK ? count : CHUNK);
    for (size_t i = 0; i < count; i++) {
        const struct directory_entry *entry = directory_entry(view->directory, ids[i]);
        if (live_handle(view, entry, directory_key(entry), ids[i], unswept)) {
            mark(view_block(view, ids[i]), bit);
        } else {
            ids[i] = 0;
            misses++;
        }
    }
    section->reader->misses += misses;
    return MID_OK;
}

IN_SIGHTING mid_status mid_retract_misses(const mid_section *section, size_t count)
{
    struct mid_reader *reader = reader_of(section);
    PASS_ON(reader, mid_retract_misses, section, count);
    if (!reader || count > reader->misses)
        return MID_E_ARGUMENT;
    reader->misses -= count;
    return MID_OK;
}

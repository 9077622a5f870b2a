#include "jvm/hotspot/memo.h"

#include "base/frames.h"
#include "base/hot.h"
#include "jvm/hotspot/seqlock.h"

#define SMALL_SET(memos, address) (memos)->of_small[hash_of_method(address, SMALL_SET_BITS)]
#define LARGE_SET(memos, address) (memos)->of_large[hash_of_method(address, LARGE_SET_BITS)]

static inline bool has_marks(const struct memo *memo, const struct method_marks *marks)
{
    return ((READ(memo, marks.address) ^ marks->address) |
            (READ(memo, marks.loader_data) ^ marks->loader_data) |
            (READ(memo, marks.klass) ^ marks->klass) | (READ(memo, marks.number) ^ marks->number) |
            (READ(memo, marks.version) ^ marks->version) |
            (READ(memo, marks.class_name) ^ marks->class_name) |
            (READ(memo, marks.name) ^ marks->name) |
            (READ(memo, marks.signature) ^ marks->signature)) == 0;
}

/* The set's size if none of its memos has the address. */
static inline size_t place_in(const struct memo *set, size_t size, uintptr_t address)
{
    size_t place = 0;
    while (place < size && READ(&set[place], marks.address) != address)
        place++;
    return place;
}

static inline __attribute__((always_inline)) mid_id recall(const struct memo *set, size_t size,
                                                           const struct method_marks *marks)
{
    const struct memo *memo = set + place_in(set, size, marks->address);
    if (memo == set + size)
        return 0;
    const uint64_t sequence = seqlock_begin_read(&memo->sequence);
    const bool holds = has_marks(memo, marks);
    const mid_id id = READ(memo, id);
    return seqlock_end_read(&memo->sequence, sequence) && holds ? id : 0;
}

static inline void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address);
}

/* A loop for each link of the chain, which asks for the next. */
static inline void find_all(const struct memos *memos, const struct layout *layout,
                            const uint64_t *addresses, size_t count, struct method_place *places)
{
    for (size_t i = 0; i < count; i++) {
        prefetch(addresses[i] + layout->method.const_method);
        __builtin_prefetch(SMALL_SET(memos, addresses[i]));
    }
    for (size_t i = 0; i < count; i++) {
        places[i].address = addresses[i];
        places[i].body = follow(addresses[i], layout->method.const_method);
        prefetch(places[i].body + layout->const_method.pool);
        prefetch(places[i].body + layout->const_method.number);
    }
    for (struct method_place *place = places; place < places + count; place++) {
        place->pool = follow(place->body, layout->const_method.pool);
        prefetch(place->pool + layout->pool.holder);
        if (could_be_pointer(place->pool))
            prefetch(place->pool + layout->pool.size +
                     peek16(place->body + layout->const_method.name_index) * WORD);
    }
    for (struct method_place *place = places; place < places + count; place++) {
        place->klass = follow(place->pool, layout->pool.holder);
        prefetch(place->klass + layout->klass.loader_data);
        prefetch(place->klass + layout->klass.name);
        prefetch(place->klass + layout->klass.mirror);
    }
    if (layout->pool.version != NO_FIELD)
        return;
    for (size_t i = 0; layout->mirror_is_in_handle && i < count; i++)
        prefetch(follow(places[i].klass, layout->klass.mirror));
    for (size_t i = 0; i < count; i++) {
        const uintptr_t mirror = mirror_of(layout, places[i].klass);
        prefetch(mirror + layout->mirror.redefinitions);
        prefetch(mirror + layout->mirror.klass);
    }
}

/*
 * A sample meets cold caches, and checking a method is a chain of up to six misses. Taken
 * link by link, the chains overlap. Inlined by LTO, its array would stay on the stack during a
 * first sight.
 */
IN_SAMPLING __attribute__((noinline)) void midp_memo_recall(const struct memos *memos,
                                                            const struct layout *layout,
                                                            const uint64_t *addresses, size_t count,
                                                            mid_id *ids)
{
    struct method_place places[FRAMES_AT_ONCE];
    find_all(memos, layout, addresses, count, places);
    for (size_t i = 0; i < count; i++) {
        ids[i] = 0;
        if (!could_be_pointer(places[i].klass))
            continue;
        const struct method_marks marks = marks_of(layout, &places[i]);
        ids[i] = recall(SMALL_SET(memos, marks.address), SMALL_SET_SIZE, &marks);
        if (!ids[i])
            ids[i] = recall(LARGE_SET(memos, marks.address), LARGE_SET_SIZE, &marks);
    }
}

static IN_SIGHTING struct memo *choose(struct memo *set, size_t size, uintptr_t address)
{
    const size_t place = place_in(set, size, address);
    if (place < size)
        return &set[place];
    /* The one written least often, so that they take turns. */
    struct memo *chosen = set;
    for (struct memo *memo = set + 1; memo < set + size; memo++)
        chosen = read_counter(&memo->sequence) < read_counter(&chosen->sequence) ? memo : chosen;
    return chosen;
}

static IN_SIGHTING void write_memo(struct memo *memo, const struct method_marks *marks, mid_id id)
{
    if (!seqlock_begin_write(&memo->sequence))
        return;
    WRITE(memo, marks.address, marks->address);
    WRITE(memo, marks.loader_data, marks->loader_data);
    WRITE(memo, marks.klass, marks->klass);
    WRITE(memo, marks.number, marks->number);
    WRITE(memo, marks.version, marks->version);
    WRITE(memo, marks.class_name, marks->class_name);
    WRITE(memo, marks.name, marks->name);
    WRITE(memo, marks.signature, marks->signature);
    WRITE(memo, id, id);
    seqlock_end_write(&memo->sequence);
}

IN_SIGHTING void midp_memo_note(struct memos *memos, const struct method_marks *marks,
                                bool is_large, mid_id id)
{
    if (marks->version == UNKNOWN_VERSION)
        return;
    struct memo *small = SMALL_SET(memos, marks->address);
    if (!is_large) {
        write_memo(choose(small, SMALL_SET_SIZE, marks->address), marks, id);
        return;
    }
    write_memo(choose(LARGE_SET(memos, marks->address), LARGE_SET_SIZE, marks->address), marks, id);
    /* A small method's memo with these marks, whose ID is no longer live, would hide this one. */
    const size_t place = place_in(small, SMALL_SET_SIZE, marks->address);
    if (place < SMALL_SET_SIZE)
        write_memo(&small[place], marks, id);
}

/* Each memo is a sequence lock: a read counts only if the sequence was even, and has stayed. */
#include "jvm/hotspot/memo.h"

#include "base/frames.h"

#define READ(memo, name) __atomic_load_n(&(memo)->name, __ATOMIC_RELAXED)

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

static inline mid_id recall(const struct memo *set, size_t size, const struct method_marks *marks)
{
    const struct memo *memo = set + place_in(set, size, marks->address);
    if (memo == set + size)
        return 0;
    const uint64_t sequence = __atomic_load_n(&memo->sequence, __ATOMIC_ACQUIRE);
    const bool holds = has_marks(memo, marks);
    const mid_id id = READ(memo, id);
    /* Keeps the reads above before the next. x86-64 does not reorder loads. */
    __asm__ volatile("" : : : "memory");
    return holds && sequence % 2 == 0 && READ(memo, sequence) == sequence ? id : 0;
}

static inline void find_and_prefetch(const struct memos *memos, const struct layout *layout,
                                     uintptr_t address, struct method_place *place)
{
    __builtin_prefetch(&SMALL_SET(memos, address)[0]);
    __builtin_prefetch(&SMALL_SET(memos, address)[0].id);
    find_method(layout, address, place);
    __builtin_prefetch((void *)(place->klass + layout->klass.loader_data));
    __builtin_prefetch((void *)(place->klass + layout->klass.name));
    __builtin_prefetch((void *)(place->klass + layout->klass.mirror));
}

/*
 * A sample meets cold caches, and finding a method is a chain of four misses. In a short loop of
 * their own the chains overlap. Inlined by LTO, its array would stay on the stack during a first
 * sight.
 */
__attribute__((noinline)) void midp_memo_recall(const struct memos *memos,
                                                const struct layout *layout,
                                                const uint64_t *addresses, size_t count,
                                                mid_id *ids)
{
    struct method_place places[FRAMES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        find_and_prefetch(memos, layout, addresses[i], &places[i]);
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

static struct memo *choose(struct memo *set, size_t size, uintptr_t address)
{
    const size_t place = place_in(set, size, address);
    if (place < size)
        return &set[place];
    /* The one written least often, so that they take turns. */
    struct memo *chosen = set;
    for (struct memo *memo = set + 1; memo < set + size; memo++)
        chosen = READ(memo, sequence) < READ(chosen, sequence) ? memo : chosen;
    return chosen;
}

static void write_memo(struct memo *memo, const struct method_marks *marks, mid_id id)
{
    uint64_t sequence = READ(memo, sequence);
    if (sequence % 2 != 0 ||
        !__atomic_compare_exchange_n(&memo->sequence, &sequence, sequence + 1, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    memo->marks = *marks;
    memo->id = id;
    __atomic_store_n(&memo->sequence, sequence + 2, __ATOMIC_RELEASE);
}

void midp_memo_note(struct memos *memos, const struct method_marks *marks, bool is_large, mid_id id)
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

/* Each memo is a sequence lock: a reader counts only if the version was even, and has stayed. */
#include "hotspot/memo.h"

#include "base/frames.h"

#define READ(memo, name) __atomic_load_n(&(memo)->header.name, __ATOMIC_RELAXED)

static size_t hash_of_method(uintptr_t address, int bits)
{
    return (address * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - bits);
}

static size_t first_of_pair(uintptr_t address)
{
    return hash_of_method(address, MEMO_BITS) & ~(size_t)1;
}

static inline bool has_marks(const struct memo *memo, const struct method_marks *marks)
{
    return ((READ(memo, marks.address) ^ marks->address) |
            (READ(memo, marks.loader_data) ^ marks->loader_data) |
            (READ(memo, marks.klass) ^ marks->klass) | (READ(memo, marks.number) ^ marks->number) |
            (READ(memo, marks.class_name) ^ marks->class_name) |
            (READ(memo, marks.name) ^ marks->name) |
            (READ(memo, marks.signature) ^ marks->signature)) == 0;
}

/* The lines include their last byte, so a table that starts with them is no longer. */
static inline bool has_bytes(const struct memo *memo, struct range source_file, uintptr_t lines)
{
    const uintptr_t bytes = (uintptr_t)memo->bytes;
    const size_t lines_size = READ(memo, lines_size);
    return READ(memo, source_file_size) == source_file.size &&
           peek_equal(bytes, source_file.start, source_file.size) &&
           (lines_size == 0) == (lines == 0) &&
           peek_equal(bytes + source_file.size, lines, lines_size);
}

static inline mid_id recall(const struct memos *memos, const struct layout *layout,
                            const struct method_place *place, bool with_lines)
{
    /* NOLINTNEXTLINE(*CallAndMessage): each method's first frame has its place filled in */
    const struct memo *memo = &memos->all[first_of_pair(place->address)];
    memo += READ(memo, marks.address) != place->address;
    const uint64_t version = __atomic_load_n(&memo->header.version, __ATOMIC_ACQUIRE);
    if (READ(memo, marks.address) != place->address || !could_be_pointer(place->klass))
        return 0;
    const struct method_marks marks = marks_of(layout, place);
    const bool holds =
        has_marks(memo, &marks) &&
        has_bytes(memo, source_file_of(layout, place), with_lines ? lines_of(layout, place) : 0);
    const mid_id id = READ(memo, id);
    /* Keeps the reads above, peek.h's too, before the next. x86-64 does not reorder loads. */
    __asm__ volatile("" : : : "memory");
    return holds && version % 2 == 0 && READ(memo, version) == version ? id : 0;
}

static inline void find_and_prefetch(const struct memos *memos, const struct layout *layout,
                                     uintptr_t address, struct method_place *place)
{
    const struct memo *pair = &memos->all[first_of_pair(address)];
    __builtin_prefetch(&pair->header);
    __builtin_prefetch(pair->bytes);
    find_method(layout, address, place);
    __builtin_prefetch((void *)(place->klass + layout->klass.loader_data));
    __builtin_prefetch((void *)(place->klass + layout->klass.name));
}

/*
 * A sample meets cold caches, and finding a method is a chain of four misses. In a short loop of
 * their own the chains overlap. A method that is on the stack twice is checked once.
 * Inlined by LTO, its arrays would stay on the stack during a first sight.
 */
__attribute__((noinline)) void midp_memo_recall(const struct memos *memos,
                                                const struct layout *layout,
                                                const uint64_t *addresses, size_t count,
                                                bool with_lines, mid_id *ids)
{
    _Static_assert(FRAMES_AT_ONCE <= UINT8_MAX, "a frame's number fits a byte");
    uint8_t frame_by_hash[UINT8_MAX + 1] = {0}, first_frame[FRAMES_AT_ONCE];
    struct method_place places[FRAMES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        uint8_t *first = &frame_by_hash[hash_of_method(addresses[i], 8)];
        if (i == 0 || addresses[*first] != addresses[i]) {
            *first = (uint8_t)i;
            find_and_prefetch(memos, layout, addresses[i], &places[i]);
        }
        first_frame[i] = *first;
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = first_frame[i] == i ? recall(memos, layout, &places[i], with_lines)
                                     : ids[first_frame[i]];
}

static struct memo *choose(struct memos *memos, uintptr_t address)
{
    struct memo *pair = &memos->all[first_of_pair(address)];
    for (struct memo *memo = pair; memo < pair + 2; memo++) {
        if (READ(memo, marks.address) == address)
            return memo;
    }
    /* The one written less often, so that they take turns. */
    return pair + (READ(pair + 1, version) < READ(pair, version));
}

void midp_memo_note(struct memos *memos, const struct method *method, mid_id id)
{
    struct memo *memo = choose(memos, method->marks.address);
    struct memo_header *header = &memo->header;
    const struct range source_file = method->source_file, lines = method->lines;
    uint64_t version = READ(memo, version);
    if (source_file.size + lines.size > sizeof memo->bytes || version % 2 != 0 ||
        !__atomic_compare_exchange_n(&header->version, &version, version + 1, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    header->marks = method->marks;
    header->source_file_size = (uint16_t)source_file.size;
    header->lines_size = (uint16_t)lines.size;
    const bool is_whole = peek_bytes(memo->bytes, source_file.start, source_file.size) &&
                          peek_bytes(memo->bytes + source_file.size, lines.start, lines.size);
    header->id = is_whole ? id : 0;
    __atomic_store_n(&header->version, version + 2, __ATOMIC_RELEASE);
}

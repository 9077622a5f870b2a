/* Each memo is a sequence lock: a reader counts only if the version was even, and has stayed. */
#include "hotspot/memo.h"

#define READ(memo, name) __atomic_load_n(&(memo)->header.name, __ATOMIC_RELAXED)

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

mid_id midp_memo_recall(const struct memos *memos, const struct layout *layout, uintptr_t address,
                        bool with_lines)
{
    const struct memo *memo = &memos->all[first_of_pair(address)];
    memo += READ(memo, marks.address) != address;
    const uint64_t version = __atomic_load_n(&memo->header.version, __ATOMIC_ACQUIRE);
    struct method_place place;
    if (READ(memo, marks.address) != address || !find_method(layout, address, &place))
        return 0;
    const struct method_marks marks = marks_of(layout, &place);
    const bool holds =
        has_marks(memo, &marks) &&
        has_bytes(memo, source_file_of(layout, &place), with_lines ? lines_of(layout, &place) : 0);
    const mid_id id = READ(memo, id);
    /* Keeps the reads above, peek.h's too, before the next. x86-64 does not reorder loads. */
    __asm__ volatile("" : : : "memory");
    return holds && version % 2 == 0 && READ(memo, version) == version ? id : 0;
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

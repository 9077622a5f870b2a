/* How a block's names and line tables are laid out, each kind in one allocation. */
#ifndef MIDP_LAYOUT_H
#define MIDP_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <urcu/compiler.h>

/*
 * Symbols: one of these for each method, then the names and signatures, with their NULs. Methods
 * may share a signature. A block has the narrow form if all that it holds fits there, and no
 * method has a word.
 */
struct wide_symbol {
    uint32_t name_at, signature_at, modifiers;
    uint64_t word;
};

struct narrow_symbol {
    uint16_t name_at, signature_at, modifiers;
};

static inline size_t symbol_size(bool is_wide)
{
    return is_wide ? sizeof(struct wide_symbol) : sizeof(struct narrow_symbol);
}

static inline struct wide_symbol symbol_at(const void *symbols, bool is_wide, size_t offset)
{
    if (caa_unlikely(is_wide))
        return ((const struct wide_symbol *)symbols)[offset];
    const struct narrow_symbol *narrow = (const struct narrow_symbol *)symbols + offset;
    return (struct wide_symbol){narrow->name_at, narrow->signature_at, narrow->modifiers, 0};
}

/* Lines: where each method's entries start, and the last one's end; then the entries. */
static inline size_t lines_header_size(size_t count)
{
    return (count + 1) * sizeof(uint32_t);
}

#endif

/* How a block's names and line tables are laid out, each kind in one allocation. */
#ifndef MIDP_LAYOUT_H
#define MIDP_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

/*
 * Symbols: one of these for each method, then each name and its signature, with their NULs.
 * Few runtimes need the high half of the modifiers. Where it is not 0, it comes before the name.
 */
struct symbol {
    uint32_t name_at : 31;
    uint32_t has_high_modifiers : 1;
    uint16_t name_length;
    uint16_t low_modifiers;
};

/* Lines: where each method's entries start, and the last one's end; then the entries. */
static inline size_t lines_header_size(size_t count)
{
    return (count + 1) * sizeof(uint32_t);
}

#endif

/* Finding the piece of a registry's memory that an address is in. Signal-safe. */
#ifndef MIDP_LOCATE_H
#define MIDP_LOCATE_H

#include "diagnostics/atlas.h"

struct location {
    mid_word_kind kind;
    const char *what; /* "symbols", "reader pool" */
    mid_tag tag;
    uintptr_t start;
    size_t size;
    mid_id first_id; /* of the block, or 0 */
    enum block_state state;
};

/* Outside a read section, it passes over memory whose bounds could be freed under it. */
struct location midp_locate(const struct atlas *atlas, uintptr_t address, bool in_section);

/* In a read section. The block's class, or NULL if the block is no longer published. */
const struct class_view *midp_published_class(const struct view *view, mid_id id);

#endif

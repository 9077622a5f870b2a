#include "diagnostics/largest.h"

#include <stdlib.h>
#include <string.h>

void midp_rank(struct retainer *largest, struct retainer retainer)
{
    size_t place = SURVEY_LARGEST;
    while (place > 0 && retainer.bytes > largest[place - 1].bytes)
        place--;
    if (place == SURVEY_LARGEST)
        return;
    memmove(&largest[place + 1], &largest[place], (SURVEY_LARGEST - 1 - place) * sizeof *largest);
    largest[place] = retainer;
}

static int compare_classes(const void *left, const void *right)
{
    const struct retainer *a = left, *b = right;
    if (a->value != b->value)
        return value_index(a->value) < value_index(b->value) ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void add_share(struct class_shares *shares, struct retainer share)
{
    if (shares->count == shares->capacity) {
        const size_t capacity = 2 * shares->capacity + 64;
        struct retainer *grown = realloc(shares->all, capacity * sizeof *grown);
        shares->lacked_memory |= !grown;
        if (!grown)
            return;
        shares->all = grown;
        shares->capacity = capacity;
    }
    shares->all[shares->count++] = share;
}

void midp_class_shares_add(struct class_shares *shares, const struct block *block, uint64_t bytes)
{
    const struct unloadable *klass = &block->view.klass->base;
    const char *name = unloadable_name(klass);
    /* Each sighted method counts its own symbols. The first, met last, gets all that is left. */
    for (uint32_t offset = block->adopted; offset-- > 0;) {
        const struct sighted_symbols *symbols = block_sighted_symbols(&block->view, offset);
        name = symbols->class_name_length ? sighted_class_name(symbols) : unloadable_name(klass);
        if (offset > 0) {
            add_share(shares, (struct retainer){klass->value, sighted_size(symbols), name});
            bytes -= sighted_size(symbols);
        }
    }
    add_share(shares, (struct retainer){klass->value, bytes, name});
}

void midp_class_shares_rank(struct class_shares *shares, struct retainer *largest)
{
    if (shares->count == 0)
        return;
    qsort(shares->all, shares->count, sizeof *shares->all, compare_classes);
    for (struct retainer *share = shares->all, *end = share + shares->count; share < end; share++) {
        if (share + 1 < end && compare_classes(share, share + 1) == 0)
            share[1].bytes += share->bytes;
        else
            midp_rank(largest, *share);
    }
}

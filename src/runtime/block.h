/* A block's record, and the steps of its life. */
#ifndef MIDP_BLOCK_H
#define MIDP_BLOCK_H

#include "runtime/class.h"
#include "runtime/symbols.h"

struct block {
    struct block_view view;
    union {
        uint32_t live_count;
        uint64_t sequence; /* from its clearing on: the order in which blocks were cleared */
        uint32_t next_free;
    };
    unsigned char adopted; /* of a shared block's methods */

    /* These are kept here for reclaim/, and start as 0. */
    bool only_pinned; /* announced, and held by nobody, but pinned */
    uint32_t holds;   /* a bit for each agent; the announcer's own until it settles them. Once it is
                         no longer held, those that the limit on held bytes ended */
    struct pin_set *pins;

    struct cds_list_head link; /* in its class while it is live */
};

static inline struct block *block_of(const struct runtime *runtime, mid_id id)
{
    return (struct block *)view_block(runtime->view, id);
}

static inline struct block *first_block(const struct cds_list_head *list)
{
    return cds_list_first_entry(list, struct block, link);
}

static inline struct klass *class_of(const struct block *block)
{
    return (struct klass *)block->view.klass;
}

static inline handle_slot *block_handle_slot(const struct block *block, uint32_t offset)
{
    return (handle_slot *)block_piece(&block->view, PIECE_HANDLES) + offset;
}

static inline mid_handle block_handle(const struct block *block, uint32_t offset)
{
    return atomic_load_explicit(block_handle_slot(block, offset), memory_order_relaxed);
}

/* How many IDs the block has, apart from those that wait to be adopted. */
static inline uint32_t block_count(const struct block *block)
{
    return block->view.is_shared ? block->adopted : block_capacity(&block->view);
}

static inline size_t block_bytes(const struct block *block)
{
    size_t bytes = sizeof *block + sizeof(struct directory_entry);
    for (enum piece piece = 0; piece < PIECES; piece++)
        bytes += block_piece_size(&block->view, piece);
    for (uint32_t offset = 0; offset < block->adopted; offset++)
        bytes += sighted_size(block_sighted_symbols(&block->view, offset));
    return bytes;
}

/* Everything that can fail is done to a draft, which nothing else can see. */
struct block_draft {
    struct method_list methods;
    void *pieces[PIECES];
    size_t sizes[PIECES];
    bool has_wide_symbols;
};

/* Checks and measures the methods. Needs no mutex. */
mid_status midp_block_plan(struct method_list methods, struct block_draft *draft);

/*
 * Allocates all that a planned block with methods needs, room in the index included. After MID_OK,
 * publish it and bind its methods before unlocking. MID_E_PENDING as midp_index_prepare().
 */
mid_status midp_block_prepare(struct runtime *runtime, struct block_draft *draft);

/* draft -> live */
struct block *midp_block_publish(struct runtime *runtime, const struct block_draft *draft,
                                 struct klass *klass);

/* free -> spare */
mid_status midp_shared_block_set_aside(struct runtime *runtime, struct block **block);

/* Counts the next method that first sight has published. With the first, spare -> live. */
void midp_shared_block_grow(struct runtime *runtime, struct block *block);

/* live -> cleared, once its last method has been retired; unless first sight is adding one */
void midp_block_clear(struct runtime *runtime, struct block *block);

/* cleared -> stale */
void midp_block_unpublish(struct runtime *runtime, struct block *block);

/* stale -> free */
void midp_block_free(struct runtime *runtime, struct block *block);

/* The part of that which a spare block needs, at the registry's end. */
void midp_block_free_pieces(struct runtime *runtime, struct block *block);

/* The block of a LIVE or UNLOADED ID; else MID_E_STALE or MID_E_INVALID. */
mid_status midp_block_find(const struct runtime *runtime, mid_id id, struct block **block);

#endif

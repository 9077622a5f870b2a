/* A block's header and the steps of its life. The functions declared here need the mutex. */
#ifndef MIDP_BLOCK_H
#define MIDP_BLOCK_H

#include "class.h"
#include "directory.h"
#include "symbols.h"

enum block_stage {
    BLOCK_FREE,
    BLOCK_LIVE,    /* in its class's list */
    BLOCK_CLEARED, /* waits for the first grace period, then for the agents' answers */
    BLOCK_HELD,
    BLOCK_PINNED,
    BLOCK_KEPT,  /* by retain mode or the gate */
    BLOCK_STALE, /* waits for the second grace period */
};

enum piece {
    PIECE_HANDLES,
    PIECE_SYMBOLS,
    PIECE_LINES,
    PIECES,
};

/*
 * A reader that saw the block published may read all that is fixed at registration. What
 * mid_describe() reads, of any block at any time, is atomic.
 */
struct block {
    struct table_slot slot;
    struct klass *klass;
    /* Inverted once freed: still describable, but no longer a pointer to LeakSanitizer. */
    _Atomic uintptr_t piece_starts[PIECES];
    _Atomic uint32_t piece_sizes[PIECES];
    _Atomic uint32_t marks; /* a bit for each agent slot */
    atomic_bool lines_dropped;
    _Atomic unsigned char stage;
    uint32_t live_count;
    _Atomic mid_id first_id;
    uint64_t sequence; /* the order in which blocks were cleared */
    uint32_t holds;    /* a bit for each agent slot; the announcer's own until it settles them */
    uint32_t evicted_holds; /* those that the limit on held bytes ended */
    struct pin_set *pins;
    struct cds_list_head link;
};

struct block_stack {
    void *_Atomic frames[MID_STACK_FRAMES]; /* NULL after the last */
};

static inline void *block_piece(const struct block *block, enum piece piece)
{
    return (void *)atomic_load_explicit(&block->piece_starts[piece], memory_order_relaxed);
}

static inline size_t block_piece_size(const struct block *block, enum piece piece)
{
    return atomic_load_explicit(&block->piece_sizes[piece], memory_order_relaxed);
}

static inline mid_tag piece_tag(enum piece piece)
{
    static const mid_tag tags[PIECES] = {MID_TAG_BLOCKS, MID_TAG_SYMBOLS, MID_TAG_LINES};
    return tags[piece];
}

static inline uint32_t block_count(const struct block *block)
{
    return (uint32_t)(block_piece_size(block, PIECE_HANDLES) / sizeof(handle_slot));
}

static inline handle_slot *block_handle_slot(const struct block *block, uint32_t offset)
{
    return (handle_slot *)block_piece(block, PIECE_HANDLES) + offset;
}

static inline mid_handle block_handle(const struct block *block, uint32_t offset)
{
    return atomic_load_explicit(block_handle_slot(block, offset), memory_order_relaxed);
}

static inline mid_id block_first_id(const struct block *block)
{
    return atomic_load_explicit(&block->first_id, memory_order_relaxed);
}

static inline enum block_stage block_stage(const struct block *block)
{
    return atomic_load_explicit(&block->stage, memory_order_relaxed);
}

static inline void block_move(struct block *block, enum block_stage stage,
                              struct cds_list_head *list)
{
    atomic_store_explicit(&block->stage, stage, memory_order_relaxed);
    cds_list_del(&block->link);
    cds_list_add_tail(&block->link, list);
}

static inline size_t block_bytes(const struct block *block)
{
    return sizeof *block + block_piece_size(block, PIECE_HANDLES) +
           block_piece_size(block, PIECE_SYMBOLS) + block_piece_size(block, PIECE_LINES);
}

/* Everything that can fail is done to a draft, which nothing else can see. */
struct block_draft {
    struct method_list methods;
    void *pieces[PIECES];
    size_t sizes[PIECES];
};

/* Checks and measures the methods. Needs no mutex. */
mid_status midp_block_plan(struct method_list methods, struct block_draft *draft);

/* Allocates all that a planned block needs. After MID_OK, publish it before unlocking. */
mid_status midp_block_prepare(mid_registry *registry, struct block_draft *draft);

/* `ids` is optional. A draft with no methods makes no block. */
void midp_block_publish(mid_registry *registry, const struct block_draft *draft,
                        struct klass *klass, mid_id *ids);

/* live -> cleared */
void midp_block_clear(mid_registry *registry, struct block *block);

/* any announced stage -> stale */
void midp_block_unpublish(mid_registry *registry, struct block *block);

/* stale -> free */
void midp_block_free(mid_registry *registry, struct block *block);

/* The block of a LIVE or UNLOADED ID; else MID_E_STALE or MID_E_INVALID. */
mid_status midp_block_find(mid_registry *registry, mid_id id, struct block **block);

/* In method.c. The ID that has this handle, even if its class waits to be swept; or 0. */
mid_id midp_method_bound_to(const mid_registry *registry, mid_handle handle);

/* In method.c. Retires whichever ID has this handle. */
void midp_method_displace(mid_registry *registry, mid_handle handle);

/* In diagnostics/stacks.c. Prime without the mutex, before the first record. */
void midp_stacks_prime(void);
void midp_stacks_record(struct block_stack *stack);

#endif

/*
 * What a reader may see of a loader, a class and a block. Each is the first member of a record
 * whose other fields belong to the mutex.
 */
#ifndef MIDP_RECORDS_H
#define MIDP_RECORDS_H

#include "base/table.h"

#include <urcu/wfcqueue.h>

/* A loader, or what a class has in common with one: all that an unload touches. */
struct unloadable {
    struct table_slot slot;
    uint16_t name_length, source_file_length;
    _Atomic uint64_t live_value; /* `value` until the unload, then 0 */
    uint64_t value;
    char *_Atomic names; /* those two with their NULs, or NULL if both are empty */
    struct cds_wfcq_node unload_link;
};

struct loader_view {
    struct unloadable base;
    _Atomic uint32_t unadopted; /* its classes that are being sighted, or are newborn */
};

struct class_view {
    struct unloadable base;
    struct unloadable *_Atomic loader; /* atomic, because a stale unload may read it */
    union {
        _Atomic uint64_t line_drops;
        _Atomic mid_class next_spare;
    };
    /* Inverted, so that LeakSanitizer does not take it for a pointer once the notice is given. It
     * ends the one cache line that a resolve reads. */
    uintptr_t inverted_cookie;
    _Atomic uint32_t open_block; /* the index of the shared block that first sight used last */
    _Atomic uint32_t unadopted;  /* it and its methods, while being sighted or newborn */
    mid_metadata_callback *on_names_free;
};

enum block_state {
    BLOCK_FREE,
    BLOCK_SPARE, /* set aside for first sight */
    BLOCK_LIVE,
    BLOCK_CLEARED, /* it has no handles left, but its names resolve */
    BLOCK_STALE,   /* unpublished; it waits for its last readers */
};

enum piece {
    PIECE_HANDLES,
    PIECE_SYMBOLS,
    PIECE_LINES,
    PIECES,
};

typedef _Atomic mid_handle handle_slot;

/*
 * A reader that saw the block published may read all that is fixed at registration. What
 * mid_describe() reads, of any block at any time, is atomic.
 */
struct block_view {
    struct table_slot slot;
    _Atomic uint32_t marks; /* a bit for each agent slot */
    struct class_view *klass;
    /* Inverted once freed: still describable, but no longer a pointer to LeakSanitizer. */
    _Atomic uintptr_t piece_starts[PIECES];
    _Atomic uint32_t piece_sizes[PIECES];
    _Atomic unsigned char state;
    bool is_shared; /* filled by first sight, as nursery.h describes */
    bool has_wide_symbols;
    _Atomic unsigned char fill; /* of a shared block */
    union {
        _Atomic uint64_t lines_outlast; /* this many of its class's line_drops, but no more */
        _Atomic mid_id next_spare;
    };
    _Atomic mid_id first_id;
};

static inline bool unloadable_is_live(const struct unloadable *unloadable)
{
    return atomic_load_explicit(&unloadable->live_value, memory_order_seq_cst) != 0;
}

static inline char *unloadable_names(const struct unloadable *unloadable)
{
    /* Pairs with move_names_out_of_arena(): the copy is whole when it is seen. */
    return atomic_load_explicit(&unloadable->names, memory_order_acquire);
}

static inline const char *unloadable_name(const struct unloadable *unloadable)
{
    const char *names = unloadable_names(unloadable);
    return names ? names : "";
}

static inline size_t names_size(size_t name_length, size_t source_file_length)
{
    const size_t length = name_length + source_file_length;
    return length > 0 ? length + 2 * sizeof("") : 0;
}

static inline size_t unloadable_names_size(const struct unloadable *unloadable)
{
    return names_size(unloadable->name_length, unloadable->source_file_length);
}

static inline const char *class_source_file(const struct class_view *klass)
{
    const char *names = unloadable_names(&klass->base);
    return names ? names + klass->base.name_length + 1 : "";
}

static inline void *class_cookie(const struct class_view *klass)
{
    return (void *)~klass->inverted_cookie;
}

static inline void class_define(struct class_view *klass, struct unloadable *loader,
                                const mid_class_def *def)
{
    /* Pairs with class_loader(), in a stale unload that holds no mutex. */
    atomic_store_explicit(&klass->loader, loader, memory_order_release);
    klass->on_names_free = def->on_names_free;
    klass->inverted_cookie = ~(uintptr_t)def->cookie;
}

static inline struct unloadable *class_loader(const struct class_view *klass)
{
    return atomic_load_explicit(&klass->loader, memory_order_acquire);
}

static inline mid_loader class_loader_value(const struct class_view *klass)
{
    const struct unloadable *loader = class_loader(klass);
    return loader ? loader->value : MID_NO_LOADER;
}

/* False as soon as an unload's CAS is done, before any sweep. */
static inline bool class_is_live(const struct class_view *klass)
{
    const struct unloadable *loader = class_loader(klass);
    return unloadable_is_live(&klass->base) && (!loader || unloadable_is_live(loader));
}

static inline void *block_piece(const struct block_view *block, enum piece piece)
{
    return (void *)atomic_load_explicit(&block->piece_starts[piece], memory_order_relaxed);
}

static inline size_t block_piece_size(const struct block_view *block, enum piece piece)
{
    return atomic_load_explicit(&block->piece_sizes[piece], memory_order_relaxed);
}

static inline mid_tag piece_tag(enum piece piece)
{
    static const mid_tag tags[PIECES] = {MID_TAG_BLOCKS, MID_TAG_SYMBOLS, MID_TAG_LINES};
    return tags[piece];
}

static inline uint32_t block_capacity(const struct block_view *block)
{
    return (uint32_t)(block_piece_size(block, PIECE_HANDLES) / sizeof(handle_slot));
}

static inline bool lines_are_dropped(const struct block_view *block)
{
    /* Pairs with midp_class_drop_lines(): a block that was cleared before a drop is seen to be. */
    uint64_t drops = atomic_load_explicit(&block->klass->line_drops, memory_order_acquire);
    return drops > atomic_load_explicit(&block->lines_outlast, memory_order_relaxed);
}

static inline mid_id block_first_id(const struct block_view *block)
{
    return atomic_load_explicit(&block->first_id, memory_order_relaxed);
}

#endif

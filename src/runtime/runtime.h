/*
 * What the runtime has registered: loaders, classes and blocks. Everything in this folder needs the
 * mutex, except unloads.h. Calls run down this list:
 *
 *   sweep.c, register.c   finishing an unload; adding classes and methods
 *   adopt.c, reserve.c    finishing a first sight; keeping memory ready for the next
 *   method.c              a method's binding to its handle
 *   block.c               the steps of a block's life
 *   class.c, arena.c      classes and loaders; where first sight puts symbols
 */
#ifndef MIDP_RUNTIME_H
#define MIDP_RUNTIME_H

#include "base/base.h"
#include "base/slab.h"
#include "base/table_pool.h"
#include "runtime/arena.h"
#include "runtime/index_writer.h"
#include "runtime/unloads.h"

/* Memory that new readers cannot find, but that older readers may still use. */
struct withdrawn {
    struct cds_list_head cleared_blocks; /* in order of sequence */
    struct cds_list_head swept_classes;  /* each is due a notice, perhaps its second */
    struct cds_list_head stale_blocks;
    struct cds_list_head index_tables;
    struct cds_list_head arenas;
};

/* How far the sweep has got. */
struct sweep {
    uint64_t unloaded;     /* the class or loader that it took from the queue, or 0 */
    struct loader *loader; /* if that is a loader */
    struct klass *klass;   /* the class that it is in, or NULL */
    mid_id block;
    uint32_t next_offset; /* in that block */
    uint64_t finished_unloads;
};

/* The newborns that have been taken from the nursery, and are still to be adopted. */
struct adoption {
    struct newborn *oldest, *newest;
    uint64_t taken, adopted; /* running totals */
};

/* The methods and bytes that are kept ready for first sight. */
struct reserve {
    uint32_t methods;
    size_t bytes;
    uint32_t spare_blocks, spare_classes; /* count one that has been taken until its adoption */
    bool refill_failed;
};

struct runtime_counts {
    uint64_t live_loaders, registered_loaders;
    uint64_t live_classes, unloaded_classes, freed_classes;
    uint64_t live_blocks, unloaded_blocks, stale_blocks, freed_blocks;
    uint64_t live_methods, unloaded_methods, stale_methods, freed_methods;
    uint64_t freed_bytes;
    uint64_t replaced_methods, sighted_methods;
    uint64_t last_notices_due; /* classes that wait for on_names_free */
    uint64_t held_owner_bytes; /* of unloaded classes and loaders that have a held block */

    /* Running totals. A weight is bytes, with an allowance for the work that each method makes. */
    uint64_t registered_weight;
    uint64_t cleared_block_bytes, swept_class_bytes;
};

struct runtime {
    struct unloads unloads;
    _Alignas(CACHE_LINE) struct view *view;
    struct accounts *accounts;
    struct lock *lock;

    struct table_pool blocks, classes, loaders;
    struct slab slab;
    struct index_writer index;
    struct withdrawn withdrawn; /* until the collector takes it */
    struct sweep sweep;
    struct adoption adoption;
    struct reserve reserve;
    bool symbols_may_move; /* false while an agent may keep pointers to them beyond its section */
    uint64_t next_sequence;
    struct runtime_counts counts;
    bool claimed;
};

/* About what the runtime reserves for each of `max_blocks`. */
size_t midp_runtime_address_space_per_block(uint32_t flags);

/* Also sets up the tables of a zeroed view. Destroy the runtime even if this fails. */
bool midp_runtime_init(struct runtime *runtime, struct base *base, struct view *view,
                       const mid_registry_options *options);

/* Once no class, loader or block is left. */
void midp_runtime_destroy(struct runtime *runtime);

void midp_withdrawn_init(struct withdrawn *batch);

/* Moves all of `from` to the end of `to`. */
void midp_withdrawn_move(struct withdrawn *from, struct withdrawn *to);

static inline bool withdrawn_is_empty(struct withdrawn *batch)
{
    return cds_list_empty(&batch->cleared_blocks) && cds_list_empty(&batch->swept_classes) &&
           cds_list_empty(&batch->stale_blocks) && cds_list_empty(&batch->index_tables) &&
           cds_list_empty(&batch->arenas);
}

#endif

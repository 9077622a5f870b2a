/*
 * What first sight works with, in place of the mutex and malloc. sighting.h takes from it, and the
 * mutex's side refills it (runtime/reserve.c) and finishes each registration (runtime/adopt.c).
 *
 * A sighted method gets the next slot of a shared block. All methods of such a block belong to one
 * class, so it lives and dies like any other. Its symbols piece is a pointer for each slot.
 */
#ifndef MIDP_NURSERY_H
#define MIDP_NURSERY_H

#include "read/newborn_table.h"
#include "read/records.h"

struct doorbell;

/* Few enough for a class of which one method is ever sampled; enough to share the header. */
#define SHARED_BLOCK_SLOTS 8

/* A sighting weighs 1 on the doorbell's slack, and 1 more for each so many bytes of symbols. */
#define BYTES_PER_NUDGE 256

#define METHODS_PER_SPARE_CLASS 4

/* block_view.fill: the slots taken so far, and two reasons why the next cannot be. */
#define FILL_COUNT 0x3FU
#define FILL_BUSY 0x40U   /* the last one is still being written */
#define FILL_CLOSED 0x80U /* the block is cleared */

/*
 * The lines are followed by the four strings, in the order of their lengths and with their NULs.
 * The runtime's word, unless it is 0, comes last and is not aligned.
 */
struct sighted_symbols {
    uint32_t modifiers;
    uint32_t line_count : 30;
    uint32_t has_word : 1;
    uint32_t is_in_arena : 1;
    uint16_t name_length, signature_length, class_name_length, source_file_length;
    mid_line lines[];
};

typedef struct sighted_symbols *_Atomic symbols_slot;

/* A method or class that waits to be adopted. Its symbols or names follow it in the arena. */
struct newborn {
    struct newborn *next;
    struct arena *arena;
    uint64_t value; /* its ID or mid_class */
};

/* Handed out from the start, and never reused. */
struct arena {
    _Atomic size_t used;
    size_t size;
    char *bytes;
};

struct nursery {
    struct newborn_table *_Atomic table; /* NULL until the first reserve */
    struct doorbell *doorbell;
    _Alignas(CACHE_LINE) struct arena *_Atomic arena;
    /* A stack of unpublished blocks, by first ID. No ID is pushed twice, so a pop has no ABA. */
    _Atomic mid_id spare_block;
    _Atomic mid_class spare_class;    /* a stack of classes that are not yet issued */
    struct newborn *_Atomic newborns; /* newest first */
    _Atomic uint64_t failures;
    _Atomic uint32_t under_way; /* a fork pauses first sight, and waits for these */
    atomic_bool is_paused;
};

static inline const char *sighted_name(const struct sighted_symbols *symbols)
{
    return (const char *)&symbols->lines[symbols->line_count];
}

static inline const char *sighted_class_name(const struct sighted_symbols *symbols)
{
    return sighted_name(symbols) + symbols->name_length + symbols->signature_length + 2;
}

static inline size_t sighted_size(const struct sighted_symbols *symbols)
{
    return sizeof *symbols + symbols->line_count * sizeof(mid_line) + symbols->name_length +
           symbols->signature_length + symbols->class_name_length + symbols->source_file_length +
           4 * sizeof("") + symbols->has_word * sizeof(uint64_t);
}

static inline char *sighted_word_place(const struct sighted_symbols *symbols)
{
    return (char *)symbols + sighted_size(symbols) - sizeof(uint64_t);
}

static inline symbols_slot *block_symbols_slot(const struct block_view *block, uint32_t offset)
{
    return (symbols_slot *)block_piece(block, PIECE_SYMBOLS) + offset;
}

static inline struct sighted_symbols *block_sighted_symbols(const struct block_view *block,
                                                            uint32_t offset)
{
    /* Pairs with move_out_of_arena() in runtime/adopt.c: the copy is whole when it is seen. */
    return atomic_load_explicit(block_symbols_slot(block, offset), memory_order_acquire);
}

static inline struct newborn_table *newborn_table(const struct nursery *nursery)
{
    /* Pairs with grow_table() in runtime/reserve.c. */
    return atomic_load_explicit(&nursery->table, memory_order_acquire);
}

#endif

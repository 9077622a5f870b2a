/*
 * A slot for each kept sample. Signal handlers take and drop them, and a flush adopts them.
 *
 *   FREE -> FRESH      a sample is kept; its stack is still a node of a trie
 *   FRESH -> FREE      it is dropped before any flush has seen it, as most are
 *   FRESH -> ADOPTED   from here on only the flusher uses the fields
 *   ADOPTED -> DROPPED -> FREE
 *
 * Each change of the phase is one atomic operation on a word that also has the slot's generation.
 */
#ifndef MIDP_SAMPLES_SLOTS_H
#define MIDP_SAMPLES_SLOTS_H

#include "base/tally.h"
#include "samples/chunks.h"
#include "samples/stack.h"

/* So that no slot lies across two chunks, and any multiple of this below `used` is a slot. */
#define SLOT_BYTES ((uint32_t)64)

enum phase {
    SLOT_FREE,
    SLOT_FRESH,
    SLOT_ADOPTED,
    SLOT_DROPPED,
    PHASES,
};

struct slot {
    _Atomic uint32_t state;     /* its generation times PHASES, plus its phase */
    _Atomic uint32_t next_free; /* an offset, or 0 */
    struct amount amount;
    const struct stack *fresh; /* in a trie, until `kept` is set */
    struct kept_stack *kept;
    uint64_t joined_after; /* kept->times_given when this slot joined the stack */
};

struct slots {
    _Atomic uint64_t first_free; /* an offset, under a count of the changes to this word */
    _Atomic uint64_t count;      /* of those that are fresh or adopted */
    _Atomic uint64_t bytes;      /* of the slots in use, and of the copies of their stacks */
    uint64_t byte_limit;
    uint32_t salt; /* random; added to each mid_kept, so that another table's is refused */
    struct chunks chunks;
};

/* `slots` is zeroed. */
void midp_slots_init(struct slots *slots, uint64_t byte_limit);

/* Signal-safe. 0 if there is no room for a slot. The stack's copy is paid for at the adoption. */
mid_kept midp_slots_keep(struct slots *slots, const struct stack *stack, struct amount amount);

/* Signal-safe. False if no sample is kept under that value. */
bool midp_slots_drop(struct slots *slots, mid_kept kept);

/* For the flusher. Makes a fresh slot adopted, and returns the slot's phase. */
enum phase midp_slot_adopt(struct slot *slot);

/* For the flusher, once it has seen the slot dropped. */
void midp_slot_free(struct slots *slots, uint32_t offset);

static inline void slots_refund(struct slots *slots, uint64_t bytes)
{
    atomic_fetch_sub_explicit(&slots->bytes, bytes, memory_order_relaxed);
}

#endif

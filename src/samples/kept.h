/*
 * The distinct stacks of the kept samples, for the flusher alone. They outlast the flush that ends
 * the table's holds, so each is copied out of its trie and has its IDs pinned.
 */
#ifndef MIDP_SAMPLES_KEPT_H
#define MIDP_SAMPLES_KEPT_H

#include "base/list.h"
#include "samples/slots.h"

struct kept_stack {
    struct cds_list_head link;
    const struct stack *stack; /* follows this struct */
    struct amount amount;      /* of its slots */
    size_t slot_count;
    bool is_given; /* by a flush that stopped before its end */
    uint64_t times_given;
    struct amount newer; /* of the slots that have joined since the stack was last given */
};

struct kept_stacks {
    mid_registry *registry;
    mid_agent agent;
    struct cds_list_head all;
    void *by_content; /* for tsearch() */
};

/* Adopts the fresh slots and frees the dropped ones. After a failure, clear no trie. */
mid_status midp_kept_settle(struct kept_stacks *stacks, struct slots *slots);

/* The part of the stack's amount that the next flush has to give. */
static inline struct amount kept_amount_due(const struct kept_stack *kept)
{
    return kept->is_given ? kept->newer : kept->amount;
}

static inline void kept_note_given(struct kept_stack *kept)
{
    kept->is_given = true;
    kept->times_given++;
    kept->newer = (struct amount){0, 0};
}

/* Once the agent has detached, and its pins have gone with it. */
void midp_kept_destroy(struct kept_stacks *stacks);

#endif

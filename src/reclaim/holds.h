/* What keeps an announced block published: holds, pins, retain mode and the gate. */
#ifndef MIDP_HOLDS_H
#define MIDP_HOLDS_H

#include "reclaim/agents.h"

struct holds {
    struct runtime *runtime;
    struct agents *agents;
    bool reclaims;       /* MID_RECLAIM */
    uint64_t byte_limit; /* 0 for none */

    struct cds_list_head held; /* in order of sequence */
    struct cds_list_head pinned;
    struct cds_list_head kept; /* by retain mode or the gate */
    uint64_t held_blocks, held_block_bytes;
    uint64_t evicted_blocks;
    uint64_t settled_bytes; /* a running total of the announced blocks */
};

void midp_holds_init(struct holds *holds, struct runtime *runtime, struct agents *agents,
                     const mid_registry_options *options);

/* Takes a block that every agent has answered for; those with a hold, in order of sequence. */
void midp_settle_announced(struct holds *holds, struct block *block);

/* Decides the fate of an announced block that no agent holds. */
void midp_settle_unheld(struct holds *holds, struct block *block);

/* Acts on what waited for the gate, and on the limit on held bytes. */
void midp_settle_backlog(struct holds *holds, struct budget *budget);
bool midp_holds_have_backlog(struct holds *holds);

/* Ends the agent's holds on the blocks that the ticket covers. Works in slices. */
void midp_release_holds(struct holds *holds, struct agent *agent, mid_ticket ticket);

/* All that holds keep alive. */
static inline uint64_t held_bytes(const struct holds *holds)
{
    return holds->held_block_bytes + holds->runtime->counts.held_owner_bytes;
}

static inline mid_ticket latest_ticket(const struct agent *agent)
{
    /* Pairs with ask_about_batch(): a ticket that covers a block follows its captures. */
    return atomic_load_explicit(&agent->answered, memory_order_acquire);
}

#endif

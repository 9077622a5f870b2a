#include "reclaim/holds.h"

#include "base/hot.h"
#include "base/stacks.h"

void midp_holds_init(struct holds *holds, struct runtime *runtime, struct agents *agents,
                     const mid_registry_options *options)
{
    holds->runtime = runtime;
    holds->agents = agents;
    holds->reclaims = options->flags & MID_RECLAIM;
    holds->byte_limit = options->held_bytes_limit;
    CDS_INIT_LIST_HEAD(&holds->held);
    CDS_INIT_LIST_HEAD(&holds->pinned);
    CDS_INIT_LIST_HEAD(&holds->kept);
}

static bool may_reclaim(const struct holds *holds)
{
    return holds->reclaims && gate_is_open(holds->agents);
}

/* Since it answered, an agent may have released a ticket, detached, or left its slot to another. */
static uint32_t unreleased(struct holds *holds, const struct block *block, uint32_t holders)
{
    for (uint32_t left = holders; left != 0; left &= left - 1) {
        const struct agent *agent = lowest_agent(holds->agents, left);
        if (block->sequence < agent->released || block->sequence < agent->first_sequence)
            holders &= ~agent_bit(agent->value);
    }
    return holders;
}

/* A pin may have outlasted the holds that were evicted, and then nothing is lost. */
static bool is_lost_to_eviction(struct holds *holds, const struct block *block)
{
    return unreleased(holds, block, block->holds) != 0;
}

void midp_settle_unheld(struct holds *holds, struct block *block)
{
    block->only_pinned = block->pins != NULL;
    if (block->only_pinned) {
        list_move_to_end(&block->link, &holds->pinned);
    } else if (may_reclaim(holds)) {
        if (is_lost_to_eviction(holds, block))
            holds->evicted_blocks++;
        midp_block_unpublish(holds->runtime, block);
    } else {
        list_move_to_end(&block->link, &holds->kept);
    }
}

static size_t bytes_with_stack(const struct holds *holds, const struct block *block)
{
    bool has_stack = holds->runtime->view->stacks.base != NULL;
    return block_bytes(block) + (has_stack ? sizeof(struct recorded_stack) : 0);
}

void midp_settle_announced(struct holds *holds, struct block *block)
{
    holds->settled_bytes += block_bytes(block);
    block->holds = unreleased(holds, block, block->holds);
    if (block->holds == 0) {
        midp_settle_unheld(holds, block);
        return;
    }
    for (uint32_t left = block->holds; left != 0; left &= left - 1) {
        struct agent *agent = lowest_agent(holds->agents, left);
        if (!agent->cursor)
            agent->cursor = block;
    }
    list_move_to_end(&block->link, &holds->held);
    holds->held_blocks++;
    holds->held_block_bytes += bytes_with_stack(holds, block);
    midp_class_hold(holds->runtime, class_of(block));
}

static struct block *next_held(const struct holds *holds, const struct block *block)
{
    return block->link.next == &holds->held ? NULL : first_block(&block->link);
}

/* The holds that are left in the block count as evicted. */
static void end_last_hold(struct holds *holds, struct block *block)
{
    struct agents *agents = holds->agents;
    for (uint32_t left = agents->attached | agents->leaving; left != 0; left &= left - 1) {
        struct agent *agent = lowest_agent(agents, left);
        if (agent->cursor == block)
            agent->cursor = next_held(holds, block);
    }
    holds->held_blocks--;
    holds->held_block_bytes -= bytes_with_stack(holds, block);
    midp_class_unhold(holds->runtime, class_of(block));
    midp_settle_unheld(holds, block);
}

void midp_release_holds(struct holds *holds, struct agent *agent, mid_ticket ticket)
{
    if (ticket > agent->released)
        agent->released = ticket;
    /* Between slices the slot may pass to another agent, so only its own fields are trusted. */
    struct budget budget = unlimited_budget(holds->runtime->lock);
    while (agent->cursor && agent->cursor->sequence < agent->released) {
        struct block *block = agent->cursor;
        agent->cursor = next_held(holds, block);
        block->holds &= ~agent_bit(agent->value);
        if (block->holds == 0)
            end_last_hold(holds, block);
        midp_spend(&budget, 1);
    }
}

static bool is_over_the_limit(const struct holds *holds)
{
    return holds->byte_limit != 0 && held_bytes(holds) > holds->byte_limit;
}

IN_REGISTERING bool midp_holds_have_backlog(struct holds *holds)
{
    return may_reclaim(holds) && (!cds_list_empty(&holds->kept) || is_over_the_limit(holds));
}

void midp_settle_backlog(struct holds *holds, struct budget *budget)
{
    /* Asked again at each step, since the gate can close between slices. */
    while (budget->steps_left > 0 && midp_holds_have_backlog(holds)) {
        if (!cds_list_empty(&holds->kept))
            midp_settle_unheld(holds, first_block(&holds->kept));
        else
            end_last_hold(holds, first_block(&holds->held));
        midp_spend(budget, 1);
    }
}

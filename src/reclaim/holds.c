#include "reclaim/holds.h"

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
    return unreleased(holds, block, block->evicted_holds) != 0;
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
    block->holds = unreleased(holds, block, block->holds);
    if (block->holds == 0) {
        midp_settle_unheld(holds, block);
        return;
    }
    for (uint32_t left = block->holds; left != 0; left &= left - 1) {
        struct agent *agent = lowest_agent(holds->agents, left);
        if (!agent->oldest_hold)
            agent->oldest_hold = block;
    }
    list_move_to_end(&block->link, &holds->held);
    holds->held_blocks++;
    holds->held_block_bytes += bytes_with_stack(holds, block);
    midp_class_hold(holds->runtime, class_of(block));
}

static struct block *next_held(struct holds *holds, struct block *block, uint32_t bit)
{
    for (struct cds_list_head *link = block->link.next; link != &holds->held; link = link->next) {
        struct block *later = cds_list_entry(link, struct block, link);
        if (later->holds & bit)
            return later;
    }
    return NULL;
}

static void drop_oldest_hold(struct holds *holds, struct agent *agent)
{
    struct block *block = agent->oldest_hold;
    uint32_t bit = agent_bit(agent->value);
    agent->oldest_hold = next_held(holds, block, bit);
    block->holds &= ~bit;
    if (block->holds != 0)
        return;
    holds->held_blocks--;
    holds->held_block_bytes -= bytes_with_stack(holds, block);
    midp_class_unhold(holds->runtime, class_of(block));
    midp_settle_unheld(holds, block);
}

void midp_release_holds(struct holds *holds, struct agent *agent, mid_ticket ticket)
{
    if (ticket > agent->released)
        agent->released = ticket;
    while (agent->oldest_hold && agent->oldest_hold->sequence < ticket)
        drop_oldest_hold(holds, agent);
}

/* The oldest held block is the oldest hold of every agent that holds it. */
static void evict_oldest(struct holds *holds)
{
    struct block *block = first_block(&holds->held);
    block->evicted_holds = block->holds;
    while (block->holds != 0)
        drop_oldest_hold(holds, lowest_agent(holds->agents, block->holds));
}

void midp_settle_backlog(struct holds *holds)
{
    if (!may_reclaim(holds))
        return;
    while (!cds_list_empty(&holds->kept))
        midp_settle_unheld(holds, first_block(&holds->kept));
    while (holds->byte_limit != 0 && held_bytes(holds) > holds->byte_limit)
        evict_oldest(holds);
}

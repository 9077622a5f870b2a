/* What keeps an announced block published: holds, pins, retain mode and the gate. */
#include "registry.h"

static bool may_reclaim(const mid_registry *registry)
{
    return has_flag(registry, MID_RECLAIM) && registry->stats.agents_without_callback == 0;
}

static struct agent *lowest_agent(mid_registry *registry, uint32_t bits)
{
    return &registry->agents[__builtin_ctz(bits)];
}

/* Since it answered, an agent may have released a ticket, detached, or left its slot to another. */
static uint32_t unreleased(mid_registry *registry, const struct block *block, uint32_t holds)
{
    for (uint32_t bits = holds; bits != 0; bits &= bits - 1) {
        const struct agent *agent = lowest_agent(registry, bits);
        if (block->sequence < agent->released || block->sequence < agent->first_sequence)
            holds &= ~agent_bit(agent->last_value);
    }
    return holds;
}

void midp_settle_unheld(mid_registry *registry, struct block *block)
{
    if (block->pins) {
        block_move(block, BLOCK_PINNED, &registry->pinned);
    } else if (may_reclaim(registry)) {
        /* A pin may have outlasted the holds that were evicted, and then nothing is lost. */
        registry->stats.evicted_blocks += unreleased(registry, block, block->evicted_holds) != 0;
        midp_block_unpublish(registry, block);
    } else {
        block_move(block, BLOCK_KEPT, &registry->kept);
    }
}

void midp_settle_announced(mid_registry *registry, struct block *block)
{
    block->holds = unreleased(registry, block, block->holds);
    for (uint32_t bits = block->holds; bits != 0; bits &= bits - 1) {
        struct agent *agent = lowest_agent(registry, bits);
        if (!agent->oldest_hold)
            agent->oldest_hold = block;
    }
    if (block->holds == 0) {
        midp_settle_unheld(registry, block);
        return;
    }
    block_move(block, BLOCK_HELD, &registry->held);
    registry->stats.held_blocks++;
    registry->stats.held_bytes += block_bytes(block);
}

static struct block *next_held(mid_registry *registry, struct block *block, uint32_t bit)
{
    for (struct cds_list_head *link = block->link.next; link != &registry->held;
         link = link->next) {
        struct block *later = cds_list_entry(link, struct block, link);
        if (later->holds & bit)
            return later;
    }
    return NULL;
}

static void drop_oldest_hold(mid_registry *registry, struct agent *agent)
{
    struct block *block = agent->oldest_hold;
    uint32_t bit = agent_bit(agent->last_value);
    agent->oldest_hold = next_held(registry, block, bit);
    block->holds &= ~bit;
    if (block->holds != 0)
        return;
    registry->stats.held_blocks--;
    registry->stats.held_bytes -= block_bytes(block);
    midp_settle_unheld(registry, block);
}

void midp_release_holds(mid_registry *registry, struct agent *agent, mid_ticket ticket)
{
    if (ticket > agent->released)
        agent->released = ticket;
    while (agent->oldest_hold && agent->oldest_hold->sequence < ticket)
        drop_oldest_hold(registry, agent);
}

/* The oldest held block is the oldest hold of every agent that holds it. */
static void evict_oldest(mid_registry *registry)
{
    struct block *block = cds_list_first_entry(&registry->held, struct block, link);
    block->evicted_holds = block->holds;
    while (block->holds != 0)
        drop_oldest_hold(registry, lowest_agent(registry, block->holds));
}

void midp_settle_backlog(mid_registry *registry)
{
    if (!may_reclaim(registry))
        return;
    struct block *block, *next;
    cds_list_for_each_entry_safe (block, next, &registry->kept, link)
        midp_settle_unheld(registry, block);
    uint64_t limit = registry->options.held_bytes_limit;
    while (limit != 0 && registry->stats.held_bytes > limit)
        evict_oldest(registry);
}

static mid_ticket latest_ticket(const struct agent *agent)
{
    return atomic_load_explicit(&agent->answered, memory_order_acquire);
}

mid_status mid_ticket_take(mid_registry *registry, mid_agent agent, mid_ticket *ticket)
{
    struct agent *record;
    mid_status status = ticket ? midp_lock_agent(registry, agent, &record) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    *ticket = latest_ticket(record);
    return midp_unlock(registry, MID_OK);
}

mid_status mid_ticket_release(mid_registry *registry, mid_agent agent, mid_ticket ticket)
{
    struct agent *record;
    mid_status status = midp_lock_agent(registry, agent, &record);
    if (status != MID_OK)
        return status;
    if (ticket == 0 || ticket > latest_ticket(record))
        return midp_unlock(registry, MID_E_INVALID);
    midp_release_holds(registry, record, ticket);
    return midp_unlock(registry, MID_OK);
}

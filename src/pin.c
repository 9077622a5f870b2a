/* Counted pins on single IDs. */
#include "registry.h"

static size_t pin_set_size(const struct block *block)
{
    return sizeof(struct pin_set) + block_count(block) * sizeof(uint32_t);
}

/* Where the agent's set is linked, or the NULL at the end of the block's sets. */
static struct pin_set **find_set(struct block *block, const struct agent *agent)
{
    struct pin_set **link = &block->pins;
    while (*link && (*link)->agent != agent)
        link = &(*link)->next_of_block;
    return link;
}

static void remove_set(mid_registry *registry, struct pin_set *set)
{
    struct block *block = set->block;
    *find_set(block, set->agent) = set->next_of_block;
    cds_list_del(&set->agent_link);
    midp_free(&registry->accounts, MID_TAG_OTHER, set, pin_set_size(block));
    if (!block->pins && block_stage(block) == BLOCK_PINNED)
        midp_settle_unheld(registry, block);
}

void midp_drop_pins(mid_registry *registry, struct agent *agent)
{
    struct pin_set *set, *next;
    cds_list_for_each_entry_safe (set, next, &agent->pin_sets, agent_link)
        remove_set(registry, set);
}

static mid_status pin(mid_registry *registry, struct agent *agent, struct block *block,
                      uint32_t offset)
{
    struct pin_set **link = find_set(block, agent);
    if (!*link) {
        *link = midp_allocate_zeroed(&registry->accounts, MID_TAG_OTHER, pin_set_size(block));
        if (!*link)
            return MID_E_NO_MEMORY;
        (*link)->block = block;
        (*link)->agent = agent;
        cds_list_add(&(*link)->agent_link, &agent->pin_sets);
    }
    if ((*link)->counts[offset] == UINT32_MAX)
        return MID_E_LIMIT;
    (*link)->counts[offset]++;
    (*link)->total++;
    return MID_OK;
}

static mid_status unpin(mid_registry *registry, struct agent *agent, struct block *block,
                        uint32_t offset)
{
    struct pin_set *set = *find_set(block, agent);
    if (!set || set->counts[offset] == 0)
        return MID_E_ARGUMENT;
    set->counts[offset]--;
    if (--set->total == 0)
        remove_set(registry, set);
    return MID_OK;
}

typedef mid_status pin_change(mid_registry *, struct agent *, struct block *, uint32_t offset);

static mid_status change_pins(mid_registry *registry, mid_agent value, mid_id id,
                              pin_change *change)
{
    struct agent *agent;
    mid_status status = midp_lock_agent(registry, value, &agent);
    if (status != MID_OK)
        return status;
    struct block *block;
    status = midp_block_find(registry, id, &block);
    if (status == MID_OK)
        status = change(registry, agent, block, value_low(id));
    return midp_unlock(registry, status);
}

mid_status mid_pin(mid_registry *registry, mid_agent agent, mid_id id)
{
    return change_pins(registry, agent, id, pin);
}

mid_status mid_unpin(mid_registry *registry, mid_agent agent, mid_id id)
{
    return change_pins(registry, agent, id, unpin);
}

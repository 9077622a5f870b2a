#include "reclaim/pins.h"

static size_t pin_set_size(const struct block *block)
{
    return sizeof(struct pin_set) + block_capacity(&block->view) * sizeof(uint32_t);
}

/* Where the agent's set is linked, or the NULL at the end of the block's sets. */
static struct pin_set **find_set(struct block *block, const struct agent *agent)
{
    struct pin_set **link = &block->pins;
    while (*link && (*link)->agent != agent)
        link = &(*link)->next_of_block;
    return link;
}

static void remove_set(struct holds *holds, struct pin_set *set)
{
    struct block *block = set->block;
    *find_set(block, set->agent) = set->next_of_block;
    cds_list_del(&set->agent_link);
    midp_free(holds->runtime->accounts, MID_TAG_OTHER, set, pin_set_size(block));
    if (!block->pins && block->only_pinned)
        midp_settle_unheld(holds, block);
}

void midp_drop_pins(struct holds *holds, struct agent *agent)
{
    struct budget budget = unlimited_budget(holds->runtime->lock);
    while (!cds_list_empty(&agent->pin_sets)) {
        remove_set(holds, cds_list_first_entry(&agent->pin_sets, struct pin_set, agent_link));
        midp_spend(&budget, 1);
    }
}

mid_status midp_pin(struct holds *holds, struct agent *agent, mid_id id)
{
    struct block *block;
    mid_status status = midp_block_find(holds->runtime, id, &block);
    if (status != MID_OK)
        return status;
    struct pin_set **link = find_set(block, agent);
    if (!*link) {
        *link = midp_allocate_zeroed(holds->runtime->accounts, MID_TAG_OTHER, pin_set_size(block));
        if (!*link)
            return MID_E_NO_MEMORY;
        (*link)->block = block;
        (*link)->agent = agent;
        cds_list_add(&(*link)->agent_link, &agent->pin_sets);
    }
    if ((*link)->counts[value_low(id)] == UINT32_MAX)
        return MID_E_LIMIT;
    (*link)->counts[value_low(id)]++;
    (*link)->total++;
    return MID_OK;
}

mid_status midp_unpin(struct holds *holds, struct agent *agent, mid_id id)
{
    struct block *block;
    mid_status status = midp_block_find(holds->runtime, id, &block);
    if (status != MID_OK)
        return status;
    struct pin_set *set = *find_set(block, agent);
    if (!set || set->counts[value_low(id)] == 0)
        return MID_E_ARGUMENT;
    set->counts[value_low(id)]--;
    if (--set->total == 0)
        remove_set(holds, set);
    return MID_OK;
}

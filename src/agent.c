/* Attaching and detaching agents. */
#include "registry.h"
#include "sized.h"

mid_status midp_lock_agent(mid_registry *registry, mid_agent value, struct agent **agent)
{
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    *agent = agent_find(registry->agents, value);
    return *agent ? MID_OK : midp_unlock(registry, MID_E_DETACHED);
}

static bool has_open_section(const struct readers *readers, mid_agent value)
{
    for (uint32_t i = 0; i < readers->count; i++) {
        if (reader_lease(&readers->pool[i]) == value)
            return true;
    }
    return false;
}

static void erase_marks(mid_registry *registry, uint32_t bit)
{
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(&registry->blocks); index++) {
        struct block *block = table_record(&registry->blocks, index);
        if (atomic_load_explicit(&block->marks, memory_order_relaxed) & bit)
            atomic_fetch_and_explicit(&block->marks, ~bit, memory_order_relaxed);
    }
}

/*
 * A detached agent's marks are erased here, since erasing them at detach would mean waiting for its
 * readers. A capture takes its lease and then checks the agent; detach cleared the agent, and this
 * checks the leases. So either the capture is refused, or the slot is passed over.
 */
static bool claim_slot(mid_registry *registry, const struct agent *agent)
{
    if (agent->last_value == MID_NO_AGENT)
        return true;
    if (agent_value(agent) != MID_NO_AGENT || registry->called_agent == agent->last_value ||
        has_open_section(&registry->readers, agent->last_value))
        return false;
    erase_marks(registry, agent_bit(agent->last_value));
    return true;
}

static mid_status attach(mid_registry *registry, const mid_agent_options *options, mid_agent *value)
{
    unsigned slot = 0;
    while (slot < MID_MAX_AGENTS && !claim_slot(registry, &registry->agents[slot]))
        slot++;
    if (slot == MID_MAX_AGENTS)
        return MID_E_LIMIT;
    /* Earlier unloads take their sequence numbers now, so this agent is not asked about them. */
    midp_sweep(registry);

    struct agent *agent = &registry->agents[slot];
    agent->last_value = ++registry->last_agent_serial * MID_MAX_AGENTS + slot;
    agent->on_unload = options->on_unload;
    agent->context = options->context;
    agent->first_sequence = registry->next_sequence;
    atomic_store_explicit(&agent->answered, registry->next_sequence, memory_order_relaxed);
    agent->released = 0;
    CDS_INIT_LIST_HEAD(&agent->pin_sets);
    midp_copy_name(agent->name, options->name);
    atomic_store_explicit(&agent->value, agent->last_value, memory_order_seq_cst);

    registry->stats.agents++;
    registry->stats.agents_without_callback += !options->on_unload;
    *value = agent->last_value;
    return MID_OK;
}

mid_status mid_agent_attach(mid_registry *registry, const mid_agent_options *options,
                            mid_agent *agent)
{
    if (!options || !agent)
        return MID_E_ARGUMENT;
    mid_status status = sized_check(options, options->size, sizeof *options);
    if (status != MID_OK)
        return status;
    if (options->name &&
        strnlen(options->name, MID_MAX_AGENT_NAME_BYTES + 1) > MID_MAX_AGENT_NAME_BYTES)
        return MID_E_LIMIT;
    status = midp_lock(registry);
    return status == MID_OK ? midp_unlock(registry, attach(registry, options, agent)) : status;
}

void midp_agent_remove(mid_registry *registry, struct agent *agent)
{
    atomic_store_explicit(&agent->value, MID_NO_AGENT, memory_order_seq_cst);
    registry->stats.agents--;
    registry->stats.agents_without_callback -= !agent->on_unload;
    midp_release_holds(registry, agent, UINT64_MAX);
    midp_drop_pins(registry, agent);
    midp_settle_backlog(registry);
}

mid_status mid_agent_detach(mid_registry *registry, mid_agent agent)
{
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    struct agent *record;
    status = midp_lock_agent(registry, agent, &record);
    if (status == MID_OK) {
        midp_agent_remove(registry, record);
        midp_unlock(registry, MID_OK);
    }

    /* The loser of two racing detaches waits too: it may go on to free the callback's context. */
    midp_relock(registry);
    while (agent != MID_NO_AGENT && registry->called_agent == agent)
        midp_wait(registry, &registry->callbacks_ended);
    return midp_unlock(registry, status);
}

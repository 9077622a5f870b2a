#include "reclaim/attach.h"

#include "reclaim/pins.h"
#include "runtime/sweep.h"

#define BLOCKS_PER_STEP 8

/*
 * A capture takes its lease and then checks the agent; detach cleared the agent, and this checks
 * the leases. So either the capture is refused, or the slot is passed over.
 */
static bool slot_is_free(const struct collector *collector, unsigned slot)
{
    const struct agents *agents = collector->holds->agents;
    mid_agent last = agents->slots[slot].value;
    if ((agents->attached | agents->arriving | agents->leaving) & agent_bit(slot))
        return false;
    return last == MID_NO_AGENT ||
           (collector->callbacks->called_agent != last &&
            !midp_readers_any_open(&collector->runtime->view->readers, last));
}

/* Done when a slot is reused, since doing it at the detach would mean waiting for readers. */
static void erase_marks(struct runtime *runtime, uint32_t bit, struct budget *budget)
{
    const struct table *blocks = &runtime->view->blocks;
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(blocks); index++) {
        struct block_view *block = table_record(blocks, index);
        if (atomic_load_explicit(&block->marks, memory_order_relaxed) & bit)
            atomic_fetch_and_explicit(&block->marks, ~bit, memory_order_relaxed);
        if (index % BLOCKS_PER_STEP == 0)
            midp_spend(budget, 1);
    }
}

mid_status midp_agent_attach(struct collector *collector, const mid_agent_options *options,
                             mid_agent *value)
{
    struct runtime *runtime = collector->runtime;
    struct agents *agents = collector->holds->agents;
    unsigned slot = 0;
    while (slot < MID_MAX_AGENTS && !slot_is_free(collector, slot))
        slot++;
    if (slot == MID_MAX_AGENTS)
        return MID_E_LIMIT;
    struct agent *agent = &agents->slots[slot];
    struct budget budget = unlimited_budget(runtime->lock);
    agents->arriving |= agent_bit(slot);
    if (agent->value != MID_NO_AGENT)
        erase_marks(runtime, agent_bit(slot), &budget);
    /* Earlier unloads take their sequence numbers now, so this agent is not asked about them. */
    midp_sweep(runtime, &budget);
    agents->arriving &= ~agent_bit(slot);

    *value = agent->value = ++agents->last_serial * MID_MAX_AGENTS + slot;
    agent->on_unload = options->on_unload;
    agent->context = options->context;
    agent->first_sequence = runtime->next_sequence;
    atomic_store_explicit(&agent->answered, runtime->next_sequence, memory_order_relaxed);
    agent->released = 0;
    CDS_INIT_LIST_HEAD(&agent->pin_sets);
    midp_copy_name(agent->name, options->name);

    agents->attached |= agent_bit(slot);
    if (!options->on_unload)
        agents->gate_closers |= agent_bit(slot);
    runtime->symbols_may_move = gate_is_open(agents);
    atomic_store_explicit(&runtime->view->agents[slot], agent->value, memory_order_seq_cst);
    return MID_OK;
}

static void finish_leaving(struct callbacks *callbacks, struct agent *agent)
{
    struct holds *holds = callbacks->holds;
    struct budget budget = unlimited_budget(callbacks->lock);
    midp_release_holds(holds, agent, UINT64_MAX);
    midp_drop_pins(holds, agent);
    midp_settle_backlog(holds, &budget);
    holds->agents->leaving &= ~agent_bit(agent->value);
    midp_condition_wake_all(&callbacks->ended);
}

void midp_agents_recover(struct callbacks *callbacks)
{
    struct agents *agents = callbacks->holds->agents;
    agents->arriving = 0;
    while (agents->leaving != 0)
        finish_leaving(callbacks, lowest_agent(agents, agents->leaving));
    for (uint32_t left = agents->attached; left != 0; left &= left - 1)
        midp_release_holds(callbacks->holds, lowest_agent(agents, left), 0);
}

static void remove_agent(struct callbacks *callbacks, struct agent *agent)
{
    struct holds *holds = callbacks->holds;
    struct agents *agents = holds->agents;
    uint32_t bit = agent_bit(agent->value);
    atomic_store_explicit(&holds->runtime->view->agents[agent - agents->slots], MID_NO_AGENT,
                          memory_order_seq_cst);
    agents->attached &= ~bit;
    agents->gate_closers &= ~bit;
    holds->runtime->symbols_may_move = gate_is_open(agents);
    agents->leaving |= bit;
    finish_leaving(callbacks, agent);
}

static bool is_still_there(const struct callbacks *callbacks, mid_agent value)
{
    const struct agents *agents = callbacks->holds->agents;
    bool is_leaving =
        agents->leaving & agent_bit(value) && agents->slots[value & AGENT_SLOT_MASK].value == value;
    return value != MID_NO_AGENT && (is_leaving || callbacks->called_agent == value);
}

mid_status midp_agent_detach(struct collector *collector, mid_agent value)
{
    struct callbacks *callbacks = collector->callbacks;
    struct agent *agent = agent_find(collector->holds->agents, value);
    if (agent)
        remove_agent(callbacks, agent);

    /* The loser of two racing detaches waits too: it may go on to free the callback's context. */
    if (is_still_there(callbacks, value)) {
        /* The blocks that the agent has released need not wait for its callback. */
        midp_unlock_and_wake(collector);
        midp_lock(callbacks->lock);
        while (is_still_there(callbacks, value))
            midp_condition_wait(&callbacks->ended, callbacks->lock);
    }
    return agent ? MID_OK : MID_E_DETACHED;
}

/*
 * Running the runtime's and the agents' callbacks, with the mutex released. They go in whole
 * batches: taking the mutex for each would let a busy registering thread starve them.
 */
#include "clock.h"
#include "registry.h"

static bool take_role(mid_registry *registry, _Atomic pthread_t *role, struct cds_list_head *work)
{
    if (registry->callbacks_paused || cds_list_empty(work) ||
        atomic_load_explicit(role, memory_order_relaxed) != 0)
        return false;
    atomic_store_explicit(role, pthread_self(), memory_order_relaxed);
    return true;
}

static void leave_role(mid_registry *registry, _Atomic pthread_t *role)
{
    atomic_store_explicit(role, 0, memory_order_relaxed);
    pthread_cond_broadcast(&registry->callbacks_ended);
}

bool midp_give_notices(mid_registry *registry)
{
    if (!take_role(registry, &registry->noticer, &registry->to_notice))
        return false;
    CDS_LIST_HEAD(batch);
    list_append_all(&registry->to_notice, &batch);

    struct klass *klass, *next;
    if (registry->options.on_metadata_free) {
        midp_unlock(registry, MID_OK);
        cds_list_for_each_entry (klass, &batch, link) {
            void *cookie = klass->cookie;
            /* So that LeakSanitizer reports it if the runtime forgets to free it. */
            klass->cookie = NULL;
            registry->options.on_metadata_free(registry->options.context, klass->base.value,
                                               cookie);
        }
        midp_relock(registry);
    }
    cds_list_for_each_entry_safe (klass, next, &batch, link) {
        klass->cookie = NULL;
        midp_class_put(registry, klass);
    }
    leave_role(registry, &registry->noticer);
    return true;
}

static mid_answer ask(mid_registry *registry, const struct agent *agent, mid_agent value,
                      const struct block *block)
{
    /* The first grace period has ordered every capture's mark before this. */
    uint32_t marks = atomic_load_explicit(&block->marks, memory_order_relaxed);
    mid_unloaded_block unloaded = {
        .size = sizeof unloaded,
        .registry = registry,
        .agent = value,
        .klass = block->klass->base.value,
        .loader = class_loader_value(block->klass),
        .first_id = block_first_id(block),
        .count = block_count(block),
        .captured = (marks & agent_bit(value)) != 0,
    };
    return agent->on_unload(agent->context, &unloaded);
}

/* Without the mutex. `called_agent` keeps the slot from being reused meanwhile. */
static void ask_about_batch(mid_registry *registry, struct agent *agent, mid_agent value)
{
    struct block *block;
    cds_list_for_each_entry (block, &registry->announcing, link) {
        if (agent_value(agent) != value)
            break;
        if (block->sequence < agent->first_sequence)
            continue;
        if (ask(registry, agent, value, block) != MID_RELEASE)
            block->holds |= agent_bit(value);
        /* Pairs with mid_ticket_take(): a ticket that covers the block follows its captures. */
        atomic_store_explicit(&agent->answered, block->sequence + 1, memory_order_release);
    }
}

bool midp_announce(mid_registry *registry)
{
    if (!take_role(registry, &registry->announcer, &registry->to_announce))
        return false;
    list_append_all(&registry->to_announce, &registry->announcing);

    for (struct agent *agent = registry->agents; agent < registry->agents + MID_MAX_AGENTS;
         agent++) {
        mid_agent value = agent_value(agent);
        if (value == MID_NO_AGENT || !agent->on_unload)
            continue;
        registry->called_agent = value;
        registry->called_since_ns = clock_now_ns();
        midp_unlock(registry, MID_OK);
        ask_about_batch(registry, agent, value);
        midp_relock(registry);
        registry->called_agent = MID_NO_AGENT;
        pthread_cond_broadcast(&registry->callbacks_ended);
    }

    struct block *block, *next;
    cds_list_for_each_entry_safe (block, next, &registry->announcing, link)
        midp_settle_announced(registry, block);
    midp_settle_backlog(registry);
    leave_role(registry, &registry->announcer);
    return true;
}

mid_answer mid_hold_if_captured(void *context, const mid_unloaded_block *block)
{
    (void)context;
    return block && block->captured ? MID_HOLD : MID_RELEASE;
}

/* Emptying a registry that is being destroyed, by the same steps as any other unload. */
#include "registry.h"

static bool in_callbacks(const mid_registry *registry)
{
    return atomic_load_explicit(&registry->noticer, memory_order_relaxed) != 0 ||
           atomic_load_explicit(&registry->announcer, memory_order_relaxed) != 0;
}

static bool any_section_is_open(const struct readers *readers)
{
    for (uint32_t i = 0; i < readers->count; i++) {
        if (reader_lease(&readers->pool[i]) != LEASE_FREE)
            return true;
    }
    return false;
}

/* A callback's own sections must not count as the caller's mistake. */
static bool pause_if_unused(mid_registry *registry)
{
    midp_relock(registry);
    registry->callbacks_paused = true;
    while (in_callbacks(registry))
        midp_wait(registry, &registry->callbacks_ended);
    bool paused = !registry->claimed && !any_section_is_open(&registry->readers);
    registry->callbacks_paused = paused;
    pthread_cond_signal(&registry->announcer_wake);
    midp_unlock(registry, MID_OK);
    return paused;
}

static void detach_all(mid_registry *registry)
{
    for (unsigned slot = 0; slot < MID_MAX_AGENTS; slot++) {
        if (agent_value(&registry->agents[slot]) != MID_NO_AGENT)
            midp_agent_remove(registry, &registry->agents[slot]);
    }
}

static void unload_all(mid_registry *registry, const struct table *table,
                       mid_status (*unload)(mid_registry *, uint64_t))
{
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(table); index++)
        unload(registry, ((struct unloadable *)table_record(table, index))->value);
}

static void drain(mid_registry *registry)
{
    do
        detach_all(registry);
    while (midp_advance(registry) || midp_give_notices(registry) || midp_announce(registry));
}

mid_status midp_shut_down(mid_registry *registry)
{
    if (!pause_if_unused(registry))
        return MID_E_BUSY;
    midp_threads_stop(registry);

    midp_relock(registry);
    registry->callbacks_paused = false;
    registry->accounts.on_event = NULL;
    registry->options.on_work = NULL;
    drain(registry);

    registry->options.on_metadata_free = NULL;
    registry->options.flags |= MID_RECLAIM;
    midp_settle_backlog(registry);
    unload_all(registry, &registry->classes, mid_class_unload);
    unload_all(registry, &registry->loaders, mid_loader_unload);
    drain(registry);
    return midp_unlock(registry, MID_OK);
}

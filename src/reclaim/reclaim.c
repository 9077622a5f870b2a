#include "reclaim/reclaim.h"

#include "reclaim/attach.h"

mid_status midp_reclaim_start(struct reclaim *reclaim, struct runtime *runtime,
                              mid_registry *registry, const mid_registry_options *options)
{
    /* So that one registry's agent does not pass as another's. */
    reclaim->agents.last_serial = (options->seed & VALUE_FIELD_MASK) << 32;
    midp_holds_init(&reclaim->holds, runtime, &reclaim->agents, options);
    midp_callbacks_init(&reclaim->callbacks, &reclaim->holds, registry, options);
    midp_collector_init(&reclaim->collector, &reclaim->callbacks, runtime->unloads.doorbell);
    reclaim->pace.collector = &reclaim->collector;
    mid_status status = midp_threads_start(&reclaim->threads, &reclaim->collector, options);
    if (status != MID_OK)
        midp_threads_stop(&reclaim->threads);
    return status;
}

void midp_reclaim_destroy(struct reclaim *reclaim)
{
    midp_callbacks_destroy(&reclaim->callbacks);
}

/* A callback's own sections must not count as the caller's mistake. */
static bool pause_if_unused(struct reclaim *reclaim)
{
    struct runtime *runtime = reclaim->holds.runtime;
    midp_lock(runtime->lock);
    midp_callbacks_pause(&reclaim->callbacks);
    bool in_use = runtime->claimed || midp_readers_any_open(&runtime->view->readers, MID_NO_AGENT);
    if (in_use)
        midp_callbacks_resume(&reclaim->callbacks);
    midp_unlock_and_wake(&reclaim->collector);
    return !in_use;
}

static void unload_all(struct unloads *unloads, const struct table *table,
                       mid_status (*unload)(struct unloads *, uint64_t))
{
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(table); index++)
        unload(unloads, ((struct unloadable *)table_record(table, index))->value);
}

static void drain(struct reclaim *reclaim)
{
    struct budget budget = unlimited_budget(reclaim->callbacks.lock);
    do {
        /* A notice may have attached one. */
        while (reclaim->agents.attached != 0)
            midp_agent_detach(&reclaim->collector,
                              lowest_agent(&reclaim->agents, reclaim->agents.attached)->value);
    } while (midp_collector_advance(&reclaim->collector, &budget) ||
             midp_give_notices(&reclaim->callbacks) || midp_announce(&reclaim->callbacks));
}

/* By the same steps as any other unload. */
mid_status midp_reclaim_shut_down(struct reclaim *reclaim)
{
    if (!pause_if_unused(reclaim))
        return MID_E_BUSY;
    midp_threads_stop(&reclaim->threads);

    struct runtime *runtime = reclaim->holds.runtime;
    midp_lock(runtime->lock);
    midp_callbacks_resume(&reclaim->callbacks);
    runtime->accounts->on_event = NULL;
    runtime->reserve.methods = runtime->reserve.bytes = 0;
    drain(reclaim);

    reclaim->callbacks.on_metadata_free = NULL;
    reclaim->holds.reclaims = true;
    /* on_names_free may register more. */
    do {
        unload_all(&runtime->unloads, &runtime->view->classes, midp_unload_class);
        unload_all(&runtime->unloads, &runtime->view->loaders, midp_unload_loader);
        drain(reclaim);
    } while (runtime->counts.live_classes + runtime->counts.live_loaders > 0);
    midp_unlock(runtime->lock);
    return MID_OK;
}

void midp_reclaim_recover(struct reclaim *reclaim)
{
    midp_callbacks_recover(&reclaim->callbacks);
    role_leave(&reclaim->collector.last_host_thread);
    midp_agents_recover(&reclaim->callbacks);
    reclaim->threads.count = 0;
}

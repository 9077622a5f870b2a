/* The collector's work between callbacks: seeing batches through their grace periods. */
#include "clock.h"
#include "registry.h"

/* A block needs two grace periods, and a batch may be waiting ahead of it. */
#define ROUNDS_TO_FINISH 3

static void start_grace(mid_registry *registry)
{
    struct grace_batch *from = &registry->incoming, *to = &registry->waiting;
    list_append_all(&from->cleared_blocks, &to->cleared_blocks);
    list_append_all(&from->cleared_classes, &to->cleared_classes);
    list_append_all(&from->stale_blocks, &to->stale_blocks);
    list_append_all(&from->tables, &to->tables);
    registry->waiting_grace = midp_grace_start(&registry->readers);
}

static void pass_on_cleared(mid_registry *registry, struct grace_batch *batch)
{
    list_append_all(&batch->cleared_classes, &registry->to_notice);
    if (registry->stats.agents > registry->stats.agents_without_callback) {
        list_append_all(&batch->cleared_blocks, &registry->to_announce);
        if (!cds_list_empty(&registry->to_announce))
            pthread_cond_signal(&registry->announcer_wake);
        return;
    }
    /* There is nobody to ask. */
    struct block *block, *next;
    cds_list_for_each_entry_safe (block, next, &batch->cleared_blocks, link)
        midp_settle_unheld(registry, block);
}

static void free_unreachable(mid_registry *registry, struct grace_batch *batch)
{
    struct block *block, *next_block;
    cds_list_for_each_entry_safe (block, next_block, &batch->stale_blocks, link)
        midp_block_free(registry, block);
    struct index_table *table, *next_table;
    cds_list_for_each_entry_safe (table, next_table, &batch->tables, link)
        midp_index_free_table(&registry->accounts, table);
    CDS_INIT_LIST_HEAD(&batch->tables);
}

/* So that a report can say how long the section in the way has been open. */
static void observe_readers(struct readers *readers)
{
    uint64_t now_ns = clock_now_ns();
    for (uint32_t i = 0; i < readers->count; i++) {
        if (reader_lease(&readers->pool[i]) != LEASE_FREE)
            midp_reader_observe(&readers->pool[i], now_ns);
    }
}

bool midp_advance(mid_registry *registry)
{
    midp_sweep(registry);
    if (!cds_list_empty(&registry->incoming.cleared_blocks))
        midp_index_shrink(&registry->accounts, &registry->index, &registry->incoming.tables);

    int rounds = 0;
    for (; rounds < ROUNDS_TO_FINISH; rounds++) {
        if (registry->waiting_grace == 0) {
            if (batch_is_empty(&registry->incoming))
                break;
            start_grace(registry);
        }
        if (!midp_grace_poll(&registry->readers, registry->waiting_grace)) {
            observe_readers(&registry->readers);
            break;
        }
        registry->waiting_grace = 0;
        free_unreachable(registry, &registry->waiting);
        pass_on_cleared(registry, &registry->waiting);
    }
    return rounds > 0;
}

bool midp_collector_try_rest(mid_registry *registry)
{
    if (registry->waiting_grace != 0 || !batch_is_empty(&registry->incoming) ||
        !cds_list_empty(&registry->to_notice))
        return false;
    /* Pairs with unload(), which counts itself and then looks for a sleeper: one sees the other. */
    atomic_store_explicit(&registry->collector_asleep, true, memory_order_seq_cst);
    if (!unloads_are_unswept(registry))
        return true;
    atomic_store_explicit(&registry->collector_asleep, false, memory_order_relaxed);
    return false;
}

/* An agent may stall this thread, so the host's others must hear of any work, old or new. */
static void hand_over_work(mid_registry *registry)
{
    if (midp_collector_try_rest(registry))
        return;
    atomic_store_explicit(&registry->collector_asleep, true, memory_order_relaxed);
    midp_unlock(registry, MID_OK);
    midp_collector_wake(registry);
    midp_relock(registry);
}

mid_status mid_collect(mid_registry *registry)
{
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    if (!has_flag(registry, MID_HOST_COLLECTS))
        return MID_E_UNSUPPORTED;

    midp_relock(registry);
    atomic_store_explicit(&registry->collector_asleep, false, memory_order_relaxed);
    midp_advance(registry);
    midp_give_notices(registry);
    if (!cds_list_empty(&registry->to_announce) &&
        atomic_load_explicit(&registry->announcer, memory_order_relaxed) == 0) {
        hand_over_work(registry);
        if (midp_announce(registry))
            midp_advance(registry);
    }
    bool done = cds_list_empty(&registry->to_announce) && midp_collector_try_rest(registry);
    return midp_unlock(registry, done ? MID_OK : MID_E_PENDING);
}

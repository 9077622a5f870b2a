#include "reclaim/collector.h"

#include "base/clock.h"
#include "runtime/sweep.h"

/* A block needs two grace periods, and a batch may be waiting ahead of it. */
#define ROUNDS_TO_FINISH 3

void midp_collector_init(struct collector *collector, struct callbacks *callbacks,
                         struct doorbell *doorbell)
{
    collector->runtime = callbacks->holds->runtime;
    collector->holds = callbacks->holds;
    collector->callbacks = callbacks;
    collector->doorbell = doorbell;
    midp_withdrawn_init(&collector->waiting);
}

static struct readers *readers_of(const struct collector *collector)
{
    return &collector->runtime->view->readers;
}

bool midp_collector_is_held_up(struct collector *collector, uint64_t *for_ns)
{
    if (collector->waiting_grace == 0 ||
        midp_grace_poll(readers_of(collector), collector->waiting_grace))
        return false;
    uint64_t epoch = midp_grace_epoch(readers_of(collector)), now_ns = clock_now_ns();
    if (epoch != collector->stuck_epoch || collector->stuck_since_ns == 0) {
        collector->stuck_epoch = epoch;
        collector->stuck_since_ns = now_ns;
    }
    *for_ns = now_ns - collector->stuck_since_ns;
    return true;
}

static void pass_on_cleared(struct collector *collector, struct withdrawn *batch)
{
    midp_queue_notices(collector->callbacks, &batch->swept_classes);
    if (agents_with_callbacks(collector->holds->agents) != 0)
        midp_queue_announcements(collector->callbacks, &batch->cleared_blocks);
    /* Otherwise there is nobody to ask. */
    while (!cds_list_empty(&batch->cleared_blocks))
        midp_settle_unheld(collector->holds, first_block(&batch->cleared_blocks));
}

static void free_unreachable(struct runtime *runtime, struct withdrawn *batch)
{
    while (!cds_list_empty(&batch->stale_blocks))
        midp_block_free(runtime, first_block(&batch->stale_blocks));
    while (!cds_list_empty(&batch->index_tables))
        midp_index_free_replaced(&runtime->index, batch->index_tables.next);
}

bool midp_collector_advance(struct collector *collector)
{
    struct runtime *runtime = collector->runtime;
    midp_sweep(runtime);
    midp_settle_backlog(collector->holds);
    if (!cds_list_empty(&runtime->withdrawn.cleared_blocks))
        midp_index_shrink(&runtime->index);

    int rounds = 0;
    for (; rounds < ROUNDS_TO_FINISH; rounds++) {
        if (collector->waiting_grace == 0) {
            if (withdrawn_is_empty(&runtime->withdrawn))
                break;
            midp_runtime_hand_over(runtime, &collector->waiting);
            collector->waiting_grace = midp_grace_start(readers_of(collector));
        }
        uint64_t for_ns;
        if (midp_collector_is_held_up(collector, &for_ns))
            break;
        collector->waiting_grace = 0;
        free_unreachable(runtime, &collector->waiting);
        pass_on_cleared(collector, &collector->waiting);
    }
    return rounds > 0;
}

bool midp_collector_try_rest(struct collector *collector)
{
    if (collector->waiting_grace != 0 || !withdrawn_is_empty(&collector->runtime->withdrawn) ||
        notices_are_due(collector->callbacks))
        return false;
    midp_doorbell_arm(collector->doorbell);
    if (!unloads_are_unswept(collector->runtime->view))
        return true;
    midp_doorbell_disarm(collector->doorbell);
    return false;
}

void midp_unlock_and_wake(struct collector *collector)
{
    bool has_work = !withdrawn_is_empty(&collector->runtime->withdrawn);
    midp_unlock(collector->runtime->lock);
    if (has_work)
        midp_doorbell_ring(collector->doorbell);
}

/* An agent may stall this thread, so the host's others must hear of any work, old or new. */
static void hand_over_work(struct collector *collector)
{
    if (midp_collector_try_rest(collector))
        return;
    midp_doorbell_arm(collector->doorbell);
    midp_unlock(collector->runtime->lock);
    midp_doorbell_ring(collector->doorbell);
    midp_lock(collector->runtime->lock);
}

bool midp_collect_for_host(struct collector *collector)
{
    struct callbacks *callbacks = collector->callbacks;
    midp_doorbell_answer(collector->doorbell);
    midp_collector_advance(collector);
    midp_give_notices(callbacks);
    if (announcements_are_due(callbacks) && !role_is_taken(&callbacks->announcer)) {
        hand_over_work(collector);
        if (midp_announce(callbacks))
            midp_collector_advance(collector);
    }
    return !announcements_are_due(callbacks) && midp_collector_try_rest(collector);
}

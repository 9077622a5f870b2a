#include "reclaim/collector.h"

#include "base/clock.h"
#include "base/hot.h"
#include "runtime/adopt.h"
#include "runtime/reserve.h"
#include "runtime/sweep.h"

/* A block needs two grace periods, and a batch may be waiting ahead of it. */
#define ROUNDS_TO_FINISH 3

/* First sight goes first with one step in this many, since each can make several for the rest. */
#define SHARE_OF_SIGHTINGS 4

void midp_collector_init(struct collector *collector, struct callbacks *callbacks,
                         struct doorbell *doorbell)
{
    collector->runtime = callbacks->holds->runtime;
    collector->holds = callbacks->holds;
    collector->callbacks = callbacks;
    collector->doorbell = doorbell;
    midp_withdrawn_init(&collector->waiting);
    midp_withdrawn_init(&collector->ripe);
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

static void pass_on(struct collector *collector, struct withdrawn *batch)
{
    midp_queue_notices(collector->callbacks, &batch->swept_classes);
    midp_queue_announcements(collector->callbacks, &batch->cleared_blocks);
    midp_withdrawn_move(batch, &collector->ripe);
}

/* True if a batch has ended its grace period. */
static bool pass_grace(struct collector *collector)
{
    if (collector->waiting_grace == 0) {
        if (withdrawn_is_empty(&collector->runtime->withdrawn))
            return false;
        midp_withdrawn_move(&collector->runtime->withdrawn, &collector->waiting);
        collector->waiting_grace = midp_grace_start(readers_of(collector));
    }
    uint64_t for_ns;
    if (midp_collector_is_held_up(collector, &for_ns))
        return false;
    collector->waiting_grace = 0;
    pass_on(collector, &collector->waiting);
    return true;
}

static void finish_arena(struct runtime *runtime, struct cds_list_head *link)
{
    /* The arena's sightings have ended, so all its newborns can now be given their references. */
    midp_take_newborns(runtime);
    midp_arena_ripen(runtime, link);
}

static void finish_ripe(struct collector *collector, struct budget *budget)
{
    struct withdrawn *ripe = &collector->ripe;
    while (budget->steps_left > 0 && !withdrawn_is_empty(ripe)) {
        if (!cds_list_empty(&ripe->stale_blocks))
            midp_block_free(collector->runtime, first_block(&ripe->stale_blocks));
        else if (!cds_list_empty(&ripe->arenas))
            finish_arena(collector->runtime, ripe->arenas.next);
        else
            midp_index_free_replaced(&collector->runtime->index, ripe->index_tables.next);
        midp_spend(budget, 1);
    }
    midp_after_callbacks(collector->callbacks, budget);
}

static void serve_sightings(struct runtime *runtime, struct budget *budget, size_t most_steps)
{
    struct budget share = {budget->lock, most_steps};
    midp_adopt(runtime, &share);
    midp_reserve_refill(runtime, &share);
    budget->steps_left -= most_steps - share.steps_left;
}

bool midp_collector_advance(struct collector *collector, struct budget *budget)
{
    struct runtime *runtime = collector->runtime;
    size_t steps_given = budget->steps_left;
    /* Samples are lost while the reserve is empty. */
    serve_sightings(runtime, budget, steps_given / SHARE_OF_SIGHTINGS);
    /* What is nearest to being freed goes first, so that little is ever on its way. */
    finish_ripe(collector, budget);
    bool swept = midp_sweep(runtime, budget);
    midp_settle_backlog(collector->holds, budget);
    midp_index_shrink(&runtime->index, budget);

    int rounds = 0;
    for (; rounds < ROUNDS_TO_FINISH && pass_grace(collector); rounds++)
        finish_ripe(collector, budget);
    /* With the steps that are left, and the blocks that have just been freed. */
    serve_sightings(runtime, budget, budget->steps_left);
    if (swept && budget->steps_left > 0)
        collector->caught_up_at = runtime->counts.registered_weight;
    return rounds > 0 || budget->steps_left < steps_given;
}

/* Apart from unloads and sightings, which ring the doorbell themselves, and from the refill. */
static IN_REGISTERING bool has_work(struct collector *collector)
{
    return collector->waiting_grace != 0 || !withdrawn_is_empty(&collector->runtime->withdrawn) ||
           !withdrawn_is_empty(&collector->ripe) || notices_are_due(collector->callbacks) ||
           callbacks_left_work(collector->callbacks) || midp_holds_have_backlog(collector->holds);
}

bool midp_collector_try_rest(struct collector *collector)
{
    if (has_work(collector) || midp_reserve_is_short(collector->runtime))
        return false;
    midp_doorbell_arm(collector->doorbell);
    if (!unloads_are_unswept(collector->runtime->view) && !newborns_are_waiting(collector->runtime))
        return true;
    midp_doorbell_disarm(collector->doorbell);
    return false;
}

IN_REGISTERING void midp_unlock_and_wake(struct collector *collector)
{
    struct callbacks *callbacks = collector->callbacks;
    bool wakes = has_work(collector), nudges = midp_reserve_is_short(collector->runtime);
    /* In a callback this thread is inside mid_collect(), which will do the work or report it. */
    if (collector->doorbell->host_collects) {
        wakes = (wakes || nudges || announcements_are_due(callbacks)) && !is_in_callback(callbacks);
        nudges = false;
    }
    midp_unlock(collector->runtime->lock);
    if (wakes)
        midp_doorbell_ring(collector->doorbell);
    else if (nudges) /* the sightings that have used the reserve have had their weight */
        midp_doorbell_nudge(collector->doorbell, 0);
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
    struct budget budget = unlimited_budget(collector->runtime->lock);
    role_take(&collector->last_host_thread);
    midp_doorbell_answer(collector->doorbell);
    midp_collector_advance(collector, &budget);
    midp_give_notices(callbacks);
    if (announcements_are_due(callbacks) && !role_is_taken(&callbacks->announcer)) {
        hand_over_work(collector);
        if (midp_announce(callbacks))
            midp_collector_advance(collector, &budget);
    }
    /* A host that is told "done" must be woken by the next work, so it answers any ring first. */
    return !announcements_are_due(callbacks) && midp_collector_try_rest(collector) &&
           !midp_doorbell_awaits_host(collector->doorbell);
}

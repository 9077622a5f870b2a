#include "reclaim/pace.h"

#include "base/clock.h"
#include "base/hot.h"
#include "runtime/sweep.h"

/* A method weighs at least 64, so a thread pays for each with at least four steps. */
#define WEIGHT_PER_STEP 16
#define SMALLEST_SHARE ((uint64_t)MIDP_SLICE_STEPS * WEIGHT_PER_STEP / 2)
#define FREE_LEAD ((uint64_t)MIDP_SLICE_STEPS << 10)

#define SMALL_BACKLOG (UINT64_C(2) << 20)
#define BLAME_PER_BYTE 4
#define MOST_BLAME (SMALL_BACKLOG / 2)
#define SHORTEST_DELAY_NS (NS_PER_MS / 8)
#define LONGEST_DELAY_NS (2 * NS_PER_MS)

/* Slowing down does nothing for a reader or callback that has stalled, and stops after this. */
#define PATIENCE_NS (250 * NS_PER_MS)

/* A host that collects on this very thread has chosen when that happens. */
static bool another_thread_collects(const struct collector *collector)
{
    if (is_in_callback(collector->callbacks))
        return false;
    if (!collector->doorbell->host_collects)
        return true;
    return role_is_taken(&collector->last_host_thread) ? !role_is_mine(&collector->last_host_thread)
                                                       : collector->doorbell->on_work != NULL;
}

static uint64_t lead_of(const struct collector *collector)
{
    return collector->runtime->counts.registered_weight - collector->caught_up_at;
}

/* The share follows this call's own size, so that no call pays for the others. */
static void do_a_share(struct collector *collector, uint64_t own_weight)
{
    size_t steps = (own_weight > SMALLEST_SHARE ? own_weight : SMALLEST_SHARE) / WEIGHT_PER_STEP;
    struct budget budget = {collector->runtime->lock, steps};
    /* A host that collects has been promised that it chooses when IDs go stale. */
    if (!collector->doorbell->host_collects)
        midp_collector_advance(collector, &budget);
    else if (midp_sweep(collector->runtime, &budget))
        collector->caught_up_at = collector->runtime->counts.registered_weight;
    uint64_t paid = (steps - budget.steps_left) * WEIGHT_PER_STEP, lead = lead_of(collector);
    collector->caught_up_at += paid < lead ? paid : lead;
}

/*
 * Slowing down registrations does nothing for a backlog that no longer grows. So each byte that
 * joins it is blamed on a few bytes registered, and the rest go free.
 */
static bool takes_blame(struct pace *pace, uint64_t own_weight)
{
    const struct runtime_counts *counts = &pace->collector->runtime->counts;
    uint64_t joined = counts->cleared_block_bytes + counts->swept_class_bytes;
    uint64_t blame = pace->blame + BLAME_PER_BYTE * (joined - pace->joined_bytes);
    blame = blame < MOST_BLAME ? blame : MOST_BLAME;
    pace->joined_bytes = joined;
    pace->blame = blame > own_weight ? blame - own_weight : 0;
    return blame > 0;
}

static IN_REGISTERING uint64_t delay_for(struct gauge *gauge, uint64_t backlog, uint64_t progress)
{
    if (backlog <= SMALL_BACKLOG) {
        gauge->since_ns = 0;
        return 0;
    }
    uint64_t now_ns = clock_now_ns();
    if (gauge->since_ns == 0 || progress != gauge->progress)
        *gauge = (struct gauge){progress, now_ns};
    if (now_ns - gauge->since_ns > PATIENCE_NS)
        return 0;
    uint64_t excess = backlog / SMALL_BACKLOG;
    return excess < 4 ? excess * excess * SHORTEST_DELAY_NS : LONGEST_DELAY_NS;
}

IN_REGISTERING uint64_t midp_keep_pace(struct pace *pace)
{
    struct collector *collector = pace->collector;
    const struct runtime_counts *counts = &collector->runtime->counts;
    uint64_t own_weight = counts->registered_weight - pace->paced_at;
    pace->paced_at = counts->registered_weight;
    if (!another_thread_collects(collector))
        return 0;
    if (lead_of(collector) > FREE_LEAD)
        do_a_share(collector, own_weight);

    const struct callbacks *callbacks = collector->callbacks;
    uint64_t settled = collector->holds->settled_bytes, noticed = callbacks->noticed_bytes;
    uint64_t delay = delay_for(&pace->unsettled, counts->cleared_block_bytes - settled,
                               settled + read_counter(&callbacks->answers_given)) +
                     delay_for(&pace->unnoticed, counts->swept_class_bytes - noticed,
                               noticed + read_counter(&callbacks->notices_given));
    if (!takes_blame(pace, own_weight))
        delay = 0;
    /* The lead stays large only behind an unload that has been stopped half-way. */
    delay += delay_for(&pace->unswept, lead_of(collector), collector->caught_up_at);
    if (delay > 0)
        pace->slowed_calls++;
    return delay < LONGEST_DELAY_NS ? delay : LONGEST_DELAY_NS;
}

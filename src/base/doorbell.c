#include "base/doorbell.h"

#include "base/cancel.h"
#include "base/hot.h"

#include <time.h>

#define LONGEST_SLACK_SECONDS 1

void midp_doorbell_init(struct doorbell *doorbell, const struct process *process,
                        const mid_registry_options *options)
{
    atomic_init(&doorbell->state, DOORBELL_ARMED);
    doorbell->process = process;
    doorbell->host_collects = options->flags & MID_HOST_COLLECTS;
    doorbell->on_work = options->on_work;
    doorbell->context = options->context;
    sem_init(&doorbell->rings, 0, 0);
}

void midp_doorbell_recover(struct doorbell *doorbell)
{
    atomic_store_explicit(&doorbell->state, DOORBELL_RUNG, memory_order_relaxed);
    sem_init(&doorbell->rings, 0, 0);
}

void midp_doorbell_destroy(struct doorbell *doorbell)
{
    sem_destroy(&doorbell->rings);
}

/*
 * An unload raises its warning and then rings; the collector arms and then reads the warnings. All
 * four are sequentially consistent, so one of the two sees the other.
 */
static bool change(struct doorbell *doorbell, enum doorbell_state from, enum doorbell_state to)
{
    return atomic_load_explicit(&doorbell->state, memory_order_seq_cst) == from &&
           atomic_compare_exchange_strong_explicit(&doorbell->state, &from, to,
                                                   memory_order_seq_cst, memory_order_seq_cst);
}

void midp_doorbell_ring(struct doorbell *doorbell)
{
    /* Waking costs microseconds, so only one caller pays. */
    if (!change(doorbell, DOORBELL_ARMED, DOORBELL_RUNG) ||
        midp_process_is_child(doorbell->process))
        return;
    if (!doorbell->host_collects) {
        sem_post(&doorbell->rings);
    } else if (doorbell->on_work) {
        /* The host may well write() to a pipe. */
        DEFER_CANCELLATION;
        doorbell->on_work(doorbell->context);
    }
}

IN_SIGHTING void midp_doorbell_nudge(struct doorbell *doorbell, int32_t weight)
{
    /* Pairs with midp_doorbell_set_slack(): either this rings, or the collector sees the work. */
    if (atomic_load_explicit(&doorbell->slack, memory_order_seq_cst) <= 0 ||
        atomic_fetch_sub_explicit(&doorbell->slack, weight, memory_order_relaxed) <= weight)
        midp_doorbell_ring(doorbell);
}

void midp_doorbell_set_slack(struct doorbell *doorbell, int32_t slack)
{
    atomic_store_explicit(&doorbell->slack, slack, memory_order_seq_cst);
}

void midp_doorbell_answer(struct doorbell *doorbell)
{
    atomic_store_explicit(&doorbell->state, DOORBELL_DISARMED, memory_order_seq_cst);
}

void midp_doorbell_arm(struct doorbell *doorbell)
{
    change(doorbell, DOORBELL_DISARMED, DOORBELL_ARMED);
}

void midp_doorbell_disarm(struct doorbell *doorbell)
{
    change(doorbell, DOORBELL_ARMED, DOORBELL_DISARMED);
}

bool midp_doorbell_awaits_host(const struct doorbell *doorbell)
{
    return doorbell->on_work &&
           atomic_load_explicit(&doorbell->state, memory_order_relaxed) == DOORBELL_RUNG;
}

void midp_doorbell_wait(struct doorbell *doorbell, bool has_slack)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += LONGEST_SLACK_SECONDS;
    if (has_slack)
        sem_timedwait(&doorbell->rings, &end);
    else
        sem_wait(&doorbell->rings);
}

void midp_doorbell_close(struct doorbell *doorbell)
{
    doorbell->on_work = NULL;
    sem_post(&doorbell->rings);
}

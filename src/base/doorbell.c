#include "base/doorbell.h"

void midp_doorbell_init(struct doorbell *doorbell, const mid_registry_options *options)
{
    atomic_init(&doorbell->armed, true);
    doorbell->host_collects = options->flags & MID_HOST_COLLECTS;
    doorbell->on_work = options->on_work;
    doorbell->context = options->context;
    sem_init(&doorbell->rings, 0, 0);
}

void midp_doorbell_destroy(struct doorbell *doorbell)
{
    sem_destroy(&doorbell->rings);
}

void midp_doorbell_ring(struct doorbell *doorbell)
{
    /* Pairs with midp_doorbell_arm(). Waking costs microseconds, so only one caller pays. */
    if (!atomic_load_explicit(&doorbell->armed, memory_order_seq_cst) ||
        !atomic_exchange_explicit(&doorbell->armed, false, memory_order_relaxed))
        return;
    if (!doorbell->host_collects)
        sem_post(&doorbell->rings);
    else if (doorbell->on_work)
        doorbell->on_work(doorbell->context);
}

void midp_doorbell_arm(struct doorbell *doorbell)
{
    /* An unload counts itself and then rings; the collector arms and then reads that count. So one
     * of them sees the other. */
    atomic_store_explicit(&doorbell->armed, true, memory_order_seq_cst);
}

void midp_doorbell_disarm(struct doorbell *doorbell)
{
    atomic_store_explicit(&doorbell->armed, false, memory_order_relaxed);
}

void midp_doorbell_wait(struct doorbell *doorbell)
{
    sem_wait(&doorbell->rings);
}

void midp_doorbell_close(struct doorbell *doorbell)
{
    doorbell->on_work = NULL;
    sem_post(&doorbell->rings);
}

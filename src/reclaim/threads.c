#include "reclaim/threads.h"

#include "base/clock.h"
#include "base/hot.h"

#include <signal.h>

#define STEPS_BETWEEN_NOTICES ((size_t)16 * MIDP_SLICE_STEPS)
#define BATCHING_NAP_NS NS_PER_MS
#define PROVOKING_NAP_NS UINT64_C(1000)
#define LONGEST_NAP_NS (16 * NS_PER_MS)

/* How many new methods may wait for a collector that has just had some: little of the reserve. */
static int32_t slack_for(const struct threads *threads)
{
    const struct reserve *reserve = &threads->collector->runtime->reserve;
    const size_t by_bytes = reserve->bytes / BYTES_PER_NUDGE;
    const size_t share = (reserve->methods < by_bytes ? reserve->methods : by_bytes) / 64;
    return threads->first_nap_ns == PROVOKING_NAP_NS ? 0 : (int32_t)share;
}

static void *run_collector(void *argument)
{
    struct threads *threads = argument;
    struct collector *collector = threads->collector;
    struct lock *lock = collector->runtime->lock;
    uint64_t nap = threads->first_nap_ns;
    bool worked_since_rest = false;

    midp_lock(lock);
    while (!threads->stopping) {
        midp_doorbell_answer(collector->doorbell);
        struct budget budget = {lock, STEPS_BETWEEN_NOTICES};
        bool worked = midp_collector_advance(collector, &budget);
        worked |= midp_give_notices(collector->callbacks);
        worked_since_rest |= worked;
        if (budget.steps_left == 0)
            continue;
        const int32_t slack = worked_since_rest ? slack_for(threads) : 0;
        midp_doorbell_set_slack(collector->doorbell, slack);
        /* After work it naps instead, so that a burst of unloads pays for one wake-up. */
        bool rests = !worked && midp_collector_try_rest(collector);
        midp_unlock(lock);
        if (worked || rests)
            nap = threads->first_nap_ns;
        worked_since_rest &= !rests;
        if (rests)
            midp_doorbell_wait(collector->doorbell, slack > 0);
        else
            nap = clock_nap(nap, LONGEST_NAP_NS);
        midp_lock(lock);
    }
    midp_unlock(lock);
    return NULL;
}

static void *run_announcer(void *argument)
{
    struct threads *threads = argument;
    struct callbacks *callbacks = threads->collector->callbacks;
    midp_lock(callbacks->lock);
    while (!threads->stopping) {
        if (midp_announce(callbacks)) {
            midp_unlock_and_wake(threads->collector);
            midp_lock(callbacks->lock);
        } else {
            midp_condition_wait(&callbacks->may_announce, callbacks->lock);
        }
    }
    midp_unlock(callbacks->lock);
    return NULL;
}

static bool start_thread(struct threads *threads, unsigned number, void *(*run)(void *),
                         const char *name)
{
    if (number < threads->count)
        return true;
    if (pthread_create(&threads->started[number], NULL, run, threads) != 0)
        return false;
    pthread_setname_np(threads->started[number], name);
    threads->count++;
    return true;
}

IN_REGISTERING mid_status midp_threads_start_missing(struct threads *threads)
{
    if (threads->count == CAA_ARRAY_SIZE(threads->started) || threads->stopping ||
        threads->collector->doorbell->host_collects)
        return MID_OK;

    /* The threads inherit the mask, so none of the host's signals is delivered to them. But with a
     * fault blocked, a crash in a callback would kill the process without its crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < CAA_ARRAY_SIZE(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = start_thread(threads, 0, run_collector, "mid-collector") &&
                   start_thread(threads, 1, run_announcer, "mid-announcer");
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started ? MID_OK : MID_E_SYSTEM;
}

mid_status midp_threads_start(struct threads *threads, struct collector *collector,
                              const mid_registry_options *options)
{
    threads->collector = collector;
    threads->first_nap_ns = options->flags & MID_PROVOKE_STALE ? PROVOKING_NAP_NS : BATCHING_NAP_NS;
    return midp_threads_start_missing(threads);
}

void midp_threads_stop(struct threads *threads)
{
    struct callbacks *callbacks = threads->collector->callbacks;
    midp_lock(callbacks->lock);
    threads->stopping = true;
    midp_condition_wake_all(&callbacks->may_announce);
    midp_unlock(callbacks->lock);
    midp_doorbell_close(threads->collector->doorbell);
    while (threads->count > 0)
        pthread_join(threads->started[--threads->count], NULL);
}

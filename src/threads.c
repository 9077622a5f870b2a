/* The collector's two threads. Agents' callbacks have their own, so that a stalled one does not
 * hold up the runtime's notices. */
#include "clock.h"
#include "registry.h"

#include <signal.h>

#define BATCHING_NAP_NS NS_PER_MS
#define PROVOKING_NAP_NS UINT64_C(1000)
#define LONGEST_NAP_NS (16 * NS_PER_MS)

void midp_collector_wake(mid_registry *registry)
{
    /* Pairs with midp_collector_try_rest(). Waking costs microseconds, so only one caller pays. */
    if (!atomic_load_explicit(&registry->collector_asleep, memory_order_seq_cst) ||
        !atomic_exchange_explicit(&registry->collector_asleep, false, memory_order_relaxed))
        return;
    if (!has_flag(registry, MID_HOST_COLLECTS))
        sem_post(&registry->collector_wake);
    else if (registry->options.on_work)
        registry->options.on_work(registry->options.context);
}

static void *run_collector(void *argument)
{
    mid_registry *registry = argument;
    uint64_t first_nap = has_flag(registry, MID_PROVOKE_STALE) ? PROVOKING_NAP_NS : BATCHING_NAP_NS;
    uint64_t nap = first_nap;

    midp_relock(registry);
    while (!registry->stopping) {
        atomic_store_explicit(&registry->collector_asleep, false, memory_order_relaxed);
        bool worked = midp_advance(registry);
        worked |= midp_give_notices(registry);
        /* After work it naps instead, so that a burst of unloads pays for one wake-up. */
        bool rests = !worked && midp_collector_try_rest(registry);
        midp_unlock(registry, MID_OK);
        if (worked || rests)
            nap = first_nap;
        if (rests)
            sem_wait(&registry->collector_wake);
        else
            nap = clock_nap(nap, LONGEST_NAP_NS);
        midp_relock(registry);
    }
    midp_unlock(registry, MID_OK);
    return NULL;
}

static void *run_announcer(void *argument)
{
    mid_registry *registry = argument;
    midp_relock(registry);
    while (!registry->stopping) {
        /* The wait bypasses midp_unlock(), so wake the collector for what was released. */
        if (midp_announce(registry))
            midp_collector_wake(registry);
        else
            midp_wait(registry, &registry->announcer_wake);
    }
    midp_unlock(registry, MID_OK);
    return NULL;
}

static bool start_thread(mid_registry *registry, void *(*run)(void *), const char *name)
{
    pthread_t *thread = &registry->threads[registry->thread_count];
    if (pthread_create(thread, NULL, run, registry) != 0)
        return false;
    pthread_setname_np(*thread, name);
    registry->thread_count++;
    return true;
}

mid_status midp_threads_start(mid_registry *registry)
{
    /* The threads inherit the mask, so none of the host's signals is delivered to them. But with a
     * fault blocked, a crash in a callback would kill the process without its crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < CAA_ARRAY_SIZE(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = start_thread(registry, run_collector, "mid-collector") &&
                   start_thread(registry, run_announcer, "mid-announcer");
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started ? MID_OK : MID_E_SYSTEM;
}

void midp_threads_stop(mid_registry *registry)
{
    midp_relock(registry);
    registry->stopping = true;
    pthread_cond_signal(&registry->announcer_wake);
    midp_unlock(registry, MID_OK);
    sem_post(&registry->collector_wake);
    while (registry->thread_count > 0)
        pthread_join(registry->threads[--registry->thread_count], NULL);
}

/* The mutex, and the refusal of calls that would deadlock on it. */
#include "registry.h"

static atomic_uint forks;
static pthread_once_t fork_watch_once = PTHREAD_ONCE_INIT;
static bool fork_watch_installed;

static void count_fork(void)
{
    atomic_fetch_add_explicit(&forks, 1, memory_order_relaxed);
}

static void install_fork_watch(void)
{
    fork_watch_installed = pthread_atfork(NULL, NULL, count_fork) == 0;
}

bool midp_lock_init(mid_registry *registry)
{
    registry->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_once(&fork_watch_once, install_fork_watch);
    registry->forks_at_creation = atomic_load_explicit(&forks, memory_order_relaxed);
    return fork_watch_installed;
}

/* Only a thread itself stores its own name in a role, so no ordering is needed. */
static bool is_self(const _Atomic pthread_t *role)
{
    return atomic_load_explicit(role, memory_order_relaxed) == pthread_self();
}

mid_status midp_check_process(const mid_registry *registry)
{
    if (!registry)
        return MID_E_ARGUMENT;
    /* In a child, the other threads never release the mutex or end their sections. */
    bool forked = registry->forks_at_creation != atomic_load_explicit(&forks, memory_order_relaxed);
    return forked ? MID_E_FORKED : MID_OK;
}

static mid_status check_may_lock(mid_registry *registry)
{
    mid_status status = midp_check_process(registry);
    return status == MID_OK && is_self(&registry->lock_owner) ? MID_E_IN_CALLBACK : status;
}

mid_status midp_check_may_wait(mid_registry *registry)
{
    mid_status status = check_may_lock(registry);
    if (status == MID_OK && (is_self(&registry->noticer) || is_self(&registry->announcer)))
        return MID_E_IN_CALLBACK;
    return status;
}

void midp_relock(mid_registry *registry)
{
    pthread_mutex_lock(&registry->mutex);
    atomic_store_explicit(&registry->lock_owner, pthread_self(), memory_order_relaxed);
}

mid_status midp_lock(mid_registry *registry)
{
    mid_status status = check_may_lock(registry);
    if (status == MID_OK)
        midp_relock(registry);
    return status;
}

mid_status midp_unlock(mid_registry *registry, mid_status status)
{
    bool has_work = !batch_is_empty(&registry->incoming);
    atomic_store_explicit(&registry->lock_owner, 0, memory_order_relaxed);
    pthread_mutex_unlock(&registry->mutex);
    if (has_work)
        midp_collector_wake(registry);
    return status;
}

void midp_wait(mid_registry *registry, pthread_cond_t *condition)
{
    atomic_store_explicit(&registry->lock_owner, 0, memory_order_relaxed);
    /* A thread cancelled in the wait would die with the mutex. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_cond_wait(condition, &registry->mutex);
    pthread_setcancelstate(cancel_state, NULL);
    atomic_store_explicit(&registry->lock_owner, pthread_self(), memory_order_relaxed);
}

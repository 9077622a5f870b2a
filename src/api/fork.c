/*
 * Before a fork, we wait for the first sights that are registering, and freeze the
 * registry's mutex (base/lock.h). So what those two change is whole in the child. We cannot wait
 * for a callback, which may need a lock of the forking thread's, nor hold up a reader or an unload.
 * What those left half done is put right in the child.
 *
 * The host may not have repaired its own state by then, and may only want to exec. So no thread
 * starts and no callback runs before the child's first locking call.
 */
#include "api/registry.h"

#include "base/clock.h"
#include "runtime/sweep.h"

#include <signal.h>

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER; /* one fork at a time */
static bool handlers_are_installed;

/*
 * This lock is not held over a fork, which could deadlock as the mutex could. The child may then
 * see the list in the middle of a change, so each change is one store.
 */
static pthread_mutex_t followers_lock = PTHREAD_MUTEX_INITIALIZER;
static mid_registry *_Atomic followers;
static bool is_forking;

static mid_registry *registry_at(mid_registry *_Atomic *link)
{
    return atomic_load_explicit(link, memory_order_relaxed);
}

static void for_each_follower(void (*visit)(mid_registry *registry))
{
    for (mid_registry *each = registry_at(&followers); each;
         each = registry_at(&each->follower.next))
        visit(each);
}

static bool pause_sightings(struct nursery *nursery)
{
    /* Pairs with nursery_enter(): either that sees the pause, or this sees it under way. */
    atomic_store_explicit(&nursery->is_paused, true, memory_order_seq_cst);
    const uint64_t deadline = clock_now_ns() + FORK_PATIENCE_NS;
    for (uint64_t nap = 1000;
         atomic_load_explicit(&nursery->under_way, memory_order_seq_cst) > 0;) {
        if (clock_now_ns() > deadline)
            return false;
        nap = clock_nap(nap, NS_PER_MS);
    }
    return true;
}

static void freeze(mid_registry *registry)
{
    registry->follower.is_ready = midp_check_may_wait(registry) == MID_OK &&
                                  pause_sightings(&registry->view.nursery) &&
                                  midp_lock_freeze(&registry->base.lock);
}

static void thaw(mid_registry *registry)
{
    registry->follower.is_ready = false;
    midp_lock_thaw(&registry->base.lock);
    atomic_store_explicit(&registry->view.nursery.is_paused, false, memory_order_seq_cst);
}

static void before_fork(void)
{
    pthread_mutex_lock(&fork_lock);
    pthread_mutex_lock(&followers_lock);
    is_forking = true;
    for_each_follower(freeze);
    pthread_mutex_unlock(&followers_lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_lock(&followers_lock);
    is_forking = false;
    for_each_follower(thaw);
    pthread_mutex_unlock(&followers_lock);
    pthread_mutex_unlock(&fork_lock);
}

static void recover(mid_registry *registry)
{
    struct base *base = &registry->base;
    const bool is_whole = registry->follower.is_ready && midp_lock_recover(&base->lock);
    thaw(registry);
    if (!is_whole)
        return;
    midp_doorbell_recover(&base->doorbell);
    midp_readers_recover(&registry->view.readers);
    /* Any sighting that is still counted began after the pause, and so has changed nothing. */
    atomic_store_explicit(&registry->view.nursery.under_way, 0, memory_order_relaxed);
    midp_sweep_recover(&registry->runtime);
    midp_reclaim_recover(&registry->reclaim);
    midp_process_adopt(&base->process);
    midp_unlock(&base->lock);
}

static void after_fork_in_child(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    followers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_forking = false;
    for_each_follower(recover);
    pthread_mutex_unlock(&fork_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* After process.c's handler, which must have counted the fork when ours runs in the child. */
static void install_handlers(void)
{
    handlers_are_installed =
        midp_process_init(&(struct process){0}) &&
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

/*
 * A fork runs the handlers that were installed last first. Ours go in early, so that it takes the
 * locks of the host's handlers before our mutexes, as the host's threads do.
 */
__attribute__((constructor(101))) static void install_handlers_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

bool midp_follow_forks(mid_registry *registry)
{
    install_handlers_once(); /* the caller may be an even earlier constructor */
    if (!handlers_are_installed)
        return false;
    pthread_mutex_lock(&followers_lock);
    if (is_forking)
        freeze(registry);
    atomic_store_explicit(&registry->follower.next, registry_at(&followers), memory_order_relaxed);
    atomic_store_explicit(&followers, registry, memory_order_release);
    pthread_mutex_unlock(&followers_lock);
    return true;
}

void midp_cease_following_forks(mid_registry *registry)
{
    pthread_mutex_lock(&followers_lock);
    mid_registry *_Atomic *link = &followers;
    while (registry_at(link) && registry_at(link) != registry)
        link = &registry_at(link)->follower.next;
    if (registry_at(link))
        atomic_store_explicit(link, registry_at(&registry->follower.next), memory_order_relaxed);
    thaw(registry);
    pthread_mutex_unlock(&followers_lock);
}

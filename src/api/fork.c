/*
 * The fork waits for the mutex, so all that this guards is whole in the child, and for the first
 * sights under way. It cannot wait for a callback, which may need a lock of the forking thread's,
 * nor hold up a reader or an unload. What those left half done is put right in the child.
 *
 * The host may not have repaired its own state by then, and may only want to exec. So no thread
 * starts and no callback runs before the child's first locking call.
 */
#include "api/registry.h"

#include "base/clock.h"
#include "runtime/sweep.h"

#include <signal.h>

#define SIGHTINGS_WAIT_NS (1000 * NS_PER_MS)

static pthread_mutex_t followers_lock = PTHREAD_MUTEX_INITIALIZER; /* held over a fork */
static struct cds_list_head followers = CDS_LIST_HEAD_INIT(followers);
static bool handlers_are_installed;

/* The loops are over followers, since the list's head is not aligned as a registry is. */
static mid_registry *registry_of(struct follower *follower)
{
    return caa_container_of(follower, mid_registry, follower);
}

static bool pause_sightings(struct nursery *nursery)
{
    /* Pairs with midp_sight(): either that sees the pause, or this sees it under way. */
    atomic_store_explicit(&nursery->is_paused, true, memory_order_seq_cst);
    const uint64_t deadline = clock_now_ns() + SIGHTINGS_WAIT_NS;
    for (uint64_t nap = 1000;
         atomic_load_explicit(&nursery->under_way, memory_order_seq_cst) > 0;) {
        if (clock_now_ns() > deadline)
            return false;
        nap = clock_nap(nap, NS_PER_MS);
    }
    return true;
}

static void before_fork(void)
{
    pthread_mutex_lock(&followers_lock);
    struct follower *follower;
    cds_list_for_each_entry (follower, &followers, link) {
        mid_registry *registry = registry_of(follower);
        follower->is_locked = midp_check_may_wait(registry) == MID_OK;
        if (follower->is_locked)
            midp_lock(&registry->base.lock);
        follower->is_ready = follower->is_locked && pause_sightings(&registry->view.nursery);
    }
}

static void after_fork_in_parent(void)
{
    struct follower *follower;
    cds_list_for_each_entry (follower, &followers, link) {
        mid_registry *registry = registry_of(follower);
        if (!follower->is_locked)
            continue;
        atomic_store_explicit(&registry->view.nursery.is_paused, false, memory_order_relaxed);
        midp_unlock(&registry->base.lock);
    }
    pthread_mutex_unlock(&followers_lock);
}

static void recover(mid_registry *registry)
{
    struct base *base = &registry->base;
    midp_lock_recover(&base->lock);
    midp_doorbell_recover(&base->doorbell);
    midp_readers_recover(&registry->view.readers);
    /* Those that it still counts had come only to be refused. */
    atomic_store_explicit(&registry->view.nursery.under_way, 0, memory_order_relaxed);
    atomic_store_explicit(&registry->view.nursery.is_paused, false, memory_order_relaxed);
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
    struct follower *follower;
    cds_list_for_each_entry (follower, &followers, link) {
        if (follower->is_ready)
            recover(registry_of(follower));
    }
    pthread_mutex_unlock(&followers_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/*
 * This early, so that a fork takes our mutexes after the locks of the host's handlers, as the
 * host's threads do. But after process.c, which must have counted the fork by the time of ours.
 */
__attribute__((constructor(101))) static void install_handlers(void)
{
    handlers_are_installed =
        midp_process_init(&(struct process){0}) &&
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

bool midp_follow_forks(mid_registry *registry)
{
    if (!handlers_are_installed)
        return false;
    pthread_mutex_lock(&followers_lock);
    registry->follower.follows = true;
    cds_list_add_tail(&registry->follower.link, &followers);
    pthread_mutex_unlock(&followers_lock);
    return true;
}

bool midp_cease_following_forks(mid_registry *registry)
{
    if (!registry->follower.follows)
        return false;
    pthread_mutex_lock(&followers_lock);
    cds_list_del(&registry->follower.link);
    pthread_mutex_unlock(&followers_lock);
    return true;
}

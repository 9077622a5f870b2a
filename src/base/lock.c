#include "base/lock.h"

#include "base/clock.h"
#include "base/hot.h"

#include <sys/mman.h>

#define THAW_PATIENCE_NS (1000 * NS_PER_MS)
#define FIRST_COURTESY_NS UINT64_C(10000)
#define LAST_COURTESY_NS UINT64_C(640000)

void midp_lock_init(struct lock *lock, struct accounts *accounts)
{
    lock->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lock->accounts = accounts;
}

void midp_lock_destroy(struct lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

/* A large process takes long to copy. While the kernel does that, it lets no thread map memory. */
static void await_copy_of_process(void)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED)
        munmap(page, 1);
}

static __attribute__((noinline)) void await_thaw(struct lock *lock)
{
    const uint64_t deadline = clock_now_ns() + THAW_PATIENCE_NS;
    for (uint64_t nap = FIRST_COURTESY_NS;
         atomic_load_explicit(&lock->is_frozen, memory_order_seq_cst);
         nap = clock_nap(nap, NS_PER_MS)) {
        if (clock_now_ns() > deadline) {
            await_copy_of_process();
            midp_lock_thaw(lock);
        }
    }
}

IN_REGISTERING void midp_lock(struct lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) != 0) {
        count_up(&lock->arrivals, 1);
        pthread_mutex_lock(&lock->mutex);
        count_up(&lock->admissions, 1);
    }
    if (caa_unlikely(atomic_load_explicit(&lock->is_frozen, memory_order_seq_cst)))
        await_thaw(lock);
    role_take(&lock->holder);
    /* The event callback is the only code under the mutex that may reach a cancellation point. */
    lock->defers_cancellation = lock->accounts->on_event != NULL;
    if (lock->defers_cancellation)
        lock->holders_cancellation = cancel_defer();
}

IN_REGISTERING void midp_unlock(struct lock *lock)
{
    struct discards discards = midp_take_discards(lock->accounts);
    if (lock->defers_cancellation)
        cancel_restore(&lock->holders_cancellation);
    role_leave(&lock->holder);
    pthread_mutex_unlock(&lock->mutex);
    midp_free_discards(discards);
}

bool midp_lock_freeze(struct lock *lock)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FORK_PATIENCE_SECONDS;
    count_up(&lock->arrivals, 1);
    const bool is_locked = pthread_mutex_timedlock(&lock->mutex, &deadline) == 0;
    count_up(&lock->admissions, 1);
    if (!is_locked)
        return false;
    atomic_store_explicit(&lock->is_frozen, true, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
    return true;
}

void midp_lock_thaw(struct lock *lock)
{
    /* Sequentially consistent, so that a child that has any later change also has this one. */
    atomic_store_explicit(&lock->is_frozen, false, memory_order_seq_cst);
}

bool midp_lock_recover(struct lock *lock)
{
    if (!atomic_exchange_explicit(&lock->is_frozen, false, memory_order_relaxed))
        return false;
    midp_lock_init(lock, lock->accounts);
    atomic_store_explicit(&lock->admissions, read_counter(&lock->arrivals), memory_order_relaxed);
    midp_lock(lock);
    return true;
}

/*
 * A mutex is not fair: taken again at once, it would be gone before any waiter had woken. The wait
 * for them is short, since a waiter may have been stopped.
 */
void midp_pause(struct lock *lock)
{
    lock->steps_in_slice = 0;
    uint64_t arrivals = read_counter(&lock->arrivals);
    midp_unlock(lock);
    for (uint64_t nap = FIRST_COURTESY_NS;
         nap <= LAST_COURTESY_NS && read_counter(&lock->admissions) < arrivals;)
        nap = clock_nap(nap, UINT64_MAX);
    midp_lock(lock);
}

void midp_spend(struct budget *budget, size_t steps)
{
    struct lock *lock = budget->lock;
    budget->steps_left -= steps < budget->steps_left ? steps : budget->steps_left;
    lock->steps_in_slice += steps;
    if (lock->steps_in_slice >= MIDP_SLICE_STEPS)
        midp_pause(lock);
}

void midp_condition_init(struct condition *condition)
{
    *condition = (struct condition){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

void midp_condition_destroy(struct condition *condition)
{
    pthread_cond_destroy(&condition->changed);
    pthread_mutex_destroy(&condition->mutex);
}

/* The condition has a mutex of its own so that a thread that wakes is counted as an arrival. */
void midp_condition_wait(struct condition *condition, struct lock *lock)
{
    pthread_mutex_lock(&condition->mutex);
    midp_unlock(lock);
    {
        DEFER_CANCELLATION;
        pthread_cond_wait(&condition->changed, &condition->mutex);
    }
    pthread_mutex_unlock(&condition->mutex);
    midp_lock(lock);
}

void midp_condition_wake_all(struct condition *condition)
{
    pthread_mutex_lock(&condition->mutex);
    pthread_mutex_unlock(&condition->mutex);
    pthread_cond_broadcast(&condition->changed);
}

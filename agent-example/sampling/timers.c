#include "sampling/timers.h"

#include "base/hot.h"
#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* The most that one first tick takes from the pool: a few of the kernel's ticks. */
#define POOL_SHARE_NS (16 * NS_PER_MS)

/* Set before the timers start. */
static uint64_t interval_ns, pool_share;

static int signal_number;
static uint64_t timers_left, threads_counted;
static bool warned;
static _Atomic uint64_t pool;

void timers_use_signal(int signal)
{
    signal_number = signal;
}

void timers_open(uint64_t interval)
{
    interval_ns = interval;
    pool_share = POOL_SHARE_NS / interval + 1;
    warned = false;
    /* Each timer keeps a place in the user's queue of signals, which the application needs too. */
    struct rlimit queue;
    getrlimit(RLIMIT_SIGPENDING, &queue);
    timers_left = queue.rlim_cur / 4;
}

/* The kernel's encoding of a thread's scheduler clock, which pthread_getcpuclockid() also uses. */
static clockid_t cpu_clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

uint64_t thread_cpu_ns(pid_t tid)
{
    return clock_ns(cpu_clock_of(tid));
}

void timer_count_from(struct thread *thread, uint64_t cpu_ns)
{
    /* Multiples of the golden ratio: as even as any sequence can be. */
    const double fraction = (double)(++threads_counted * UINT64_C(0x9E3779B97F4A7C15)) * 0x1p-64;
    const uint64_t first_ns = cpu_ns + 1 + (uint64_t)(fraction * (double)(interval_ns - 1));
    atomic_store_explicit(&thread->next_sample_ns, first_ns, memory_order_relaxed);
}

uint64_t timer_take_due(struct thread *thread, uint64_t cpu_ns)
{
    uint64_t due, next_ns = atomic_load_explicit(&thread->next_sample_ns, memory_order_relaxed);
    do
        due = cpu_ns < next_ns ? 0 : (cpu_ns - next_ns) / interval_ns + 1;
    while (due && !atomic_compare_exchange_weak_explicit(
                      &thread->next_sample_ns, &next_ns, next_ns + due * interval_ns,
                      memory_order_relaxed, memory_order_relaxed));
    return due;
}

uint64_t timer_paid_until(const struct thread *thread)
{
    const uint64_t next_ns = atomic_load_explicit(&thread->next_sample_ns, memory_order_relaxed);
    return next_ns > interval_ns / 2 ? next_ns - interval_ns / 2 : 0;
}

/* An ended thread is no failure. */
static void warn_of_failure(const struct thread *thread, const char *cause)
{
    if (warned || !thread_cpu_ns(thread->tid))
        return;
    say("some threads have no timer, and their time is [no_timer]: %s", cause);
    warned = true;
}

static void warn_of_error(const struct thread *thread, const char *call, int error)
{
    char cause[128];
    snprintf(cause, sizeof cause, "%s: %s", call, strerror(error));
    warn_of_failure(thread, cause);
}

void timer_start(struct thread *thread)
{
    if (atomic_load_explicit(&thread->timed_tid, memory_order_relaxed) || !signal_number)
        return;
    if (!timers_left) {
        warn_of_failure(thread, "the agent takes only a quarter of ulimit -i");
        return;
    }
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = signal_number,
        .sigev_value.sival_int = (int)thread->index,
        .sigev_notify_thread_id = thread->tid,
    };
    if (timer_create(cpu_clock_of(thread->tid), &event, &thread->timer) != 0) {
        warn_of_error(thread, "timer_create", errno);
        return;
    }
    timers_left--;
    thread->has_ticked = false;
    /* Pairs with timer_owner(), which must not see half a record. */
    atomic_store_explicit(&thread->timed_tid, thread->tid, memory_order_release);
    if (timer_settime(thread->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) != 0) {
        atomic_store_explicit(&thread->timer_error, errno, memory_order_relaxed);
        timer_stop(thread);
    }
}

void timer_stop(struct thread *thread)
{
    /* seq_cst keeps later writes from passing this, where a handler would see them. */
    if (!atomic_exchange_explicit(&thread->timed_tid, 0, memory_order_seq_cst))
        return;
    timer_delete(thread->timer);
    timers_left++;
    const int error = atomic_exchange_explicit(&thread->timer_error, 0, memory_order_relaxed);
    if (error)
        warn_of_error(thread, "timer_settime", error);
}

IN_HANDLER struct thread *timer_owner(const siginfo_t *info)
{
    struct thread *thread =
        info->si_code == SI_TIMER ? threads_at((uint32_t)info->si_value.sival_int) : NULL;
    return thread && atomic_load_explicit(&thread->timed_tid, memory_order_acquire) == current_tid()
               ? thread
               : NULL;
}

static uint64_t take_from_pool(uint64_t most, uint64_t left_alone)
{
    uint64_t taken, samples = atomic_load_explicit(&pool, memory_order_relaxed);
    do {
        taken = samples > left_alone ? samples - left_alone : 0;
        taken = taken < most ? taken : most;
    } while (!atomic_compare_exchange_weak_explicit(&pool, &samples, samples - taken,
                                                    memory_order_relaxed, memory_order_relaxed));
    return taken;
}

static uint64_t weigh_first_tick(struct thread *thread)
{
    thread->has_ticked = true;
    const uint64_t due = timer_take_due(thread, clock_ns(CLOCK_THREAD_CPUTIME_ID));
    const struct itimerspec times = {
        .it_interval = timespec_of(interval_ns),
        .it_value =
            timespec_of(atomic_load_explicit(&thread->next_sample_ns, memory_order_relaxed)),
    };
    if (timer_settime(thread->timer, TIMER_ABSTIME, &times, NULL) != 0)
        atomic_store_explicit(&thread->timer_error, errno, memory_order_relaxed);
    return due + (thread->is_older_than_session ? 0 : take_from_pool(pool_share, 0));
}

IN_HANDLER uint64_t timer_weigh(struct thread *thread, const siginfo_t *info)
{
    if (!thread->has_ticked)
        return weigh_first_tick(thread);
    const uint64_t due = 1 + (uint64_t)info->si_overrun;
    atomic_fetch_add_explicit(&thread->next_sample_ns, due * interval_ns, memory_order_relaxed);
    return due;
}

void timers_add_to_pool(uint64_t samples)
{
    atomic_fetch_add_explicit(&pool, samples, memory_order_relaxed);
}

uint64_t timers_drain_pool(bool all)
{
    return take_from_pool(UINT64_MAX, all ? 0 : 4 * pool_share);
}

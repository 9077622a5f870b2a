/*
 * Turns a thread's CPU time into samples: one is due at each interval, from a random start. A timer
 * on that clock tells the thread, but the kernel looks at it only at its tick, often 4 ms, and
 * signals only after a system call. So a stack weighs as many samples as are due by then.
 *
 * A short thread may meet no tick at all. What it still owes at its end goes into a pool, from
 * which the first ticks of other new threads take. A tick meets each in proportion to its time.
 *
 * The calls that are not signal-safe need the lock of threads.h.
 */
#ifndef AGENT_TIMERS_H
#define AGENT_TIMERS_H

#include "sampling/threads.h"

#include <signal.h>

void timers_open(uint64_t interval_ns);

/* For the timers that start from now on. With 0 none does. */
void timers_use_signal(int signal);

/* 0 if the thread has ended. */
uint64_t thread_cpu_ns(pid_t tid);

/* The thread owes samples from `cpu_ns` on. */
void timer_count_from(struct thread *thread, uint64_t cpu_ns);

/* Signal-safe. Returns the samples owed at `cpu_ns`, and marks them as paid. */
uint64_t timer_take_due(struct thread *thread, uint64_t cpu_ns);

/* The CPU time that its samples so far stand for, to the nearest half interval. */
uint64_t timer_paid_until(const struct thread *thread);

/* Both accept a repeat. The first timer that fails gets a line. */
void timer_start(struct thread *thread);
void timer_stop(struct thread *thread);

static inline bool timer_is_running(const struct thread *thread)
{
    return atomic_load_explicit(&thread->timed_tid, memory_order_relaxed) != 0 &&
           !atomic_load_explicit(&thread->timer_error, memory_order_relaxed);
}

/* Signal-safe. The calling thread's record, if the signal is from its timer. */
struct thread *timer_owner(const siginfo_t *info);

/* Signal-safe. That signal's weight, perhaps 0. After the first, only this keeps a timer going. */
uint64_t timer_weigh(struct thread *thread, const siginfo_t *info);

void timers_add_to_pool(uint64_t samples);

/* Takes the samples that first ticks are unlikely to take soon; with `all`, every sample. */
uint64_t timers_drain_pool(bool all);

#endif

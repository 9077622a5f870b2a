/*
 * A record for each thread of the process. A signal can outlive its timer and its thread, so it
 * carries an index, and records are reused but never freed. The caller has one lock for all calls
 * but threads_at().
 */
#ifndef AGENT_THREADS_H
#define AGENT_THREADS_H

#include "base/jvm.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum role {
    ROLE_OTHER,   /* the collector's, a compiler, or native code's own */
    ROLE_UNKNOWN, /* it ran before the sampling, and its first tick will tell */
    ROLE_JAVA,
};

struct thread {
    pid_t tid; /* 0 while the record is free */
    uint32_t index;
    struct thread *next_free;
    uint64_t seen_ns; /* its CPU time when last read; less means a new thread with that tid */
    pid_t task;       /* its number in /proc, or 0 until it has been listed */
    timer_t timer;
    uint32_t serial;         /* these three belong to thread_labels.h */
    bool has_renamed_itself; /* since the last reading of its name */
    char name[THREAD_NAME_BYTES];

    /* While this is its tid, the thread's signal handler may use the fields below. */
    _Atomic pid_t timed_tid;
    _Atomic enum role role;
    JNIEnv *_Atomic jni;
    _Atomic uint64_t next_sample_ns; /* on its CPU clock */
    atomic_bool was_sampled;         /* since its name was last learnt */
    _Atomic uint64_t deferred;       /* the weight of ticks that took no stack, for the next */
    atomic_bool has_ticked;
    atomic_int timer_error; /* an errno from its handler, which has left the timer stopped */
    _Atomic uint32_t label; /* for thread_labels.h; never 0 */
    bool is_older_than_session;
};

/* These three are signal-safe. */
static inline uint32_t label_of(const struct thread *thread)
{
    return atomic_load_explicit(&thread->label, memory_order_relaxed);
}

static inline bool thread_take_was_sampled(struct thread *thread)
{
    return atomic_exchange_explicit(&thread->was_sampled, false, memory_order_relaxed);
}

static inline uint64_t thread_take_deferred(struct thread *thread)
{
    return atomic_exchange_explicit(&thread->deferred, 0, memory_order_relaxed);
}

struct thread *threads_find(pid_t tid);

/* NULL without memory. The fields after `index` are the caller's to set. */
struct thread *threads_add(pid_t tid);
void threads_remove(struct thread *thread);

/* Signal-safe. NULL from the end on. The record may be free. */
struct thread *threads_at(uint32_t index);

#endif

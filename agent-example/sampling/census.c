#include "sampling/census.h"

#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "sampling/timers.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A thread that has run for this long without its first tick has the signal blocked. */
#define SILENCE_NS (100 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held across a JVM call */
static bool is_open;
static uint32_t last_serial;

static enum role role_of(const struct thread *thread)
{
    return atomic_load_explicit(&thread->role, memory_order_acquire);
}

static void set_role(struct thread *thread, enum role role, JNIEnv *jni)
{
    atomic_store_explicit(&thread->jni, jni, memory_order_relaxed);
    atomic_store_explicit(&thread->role, role, memory_order_relaxed);
}

static bool take_was_sampled(struct thread *thread)
{
    return atomic_exchange_explicit(&thread->was_sampled, false, memory_order_relaxed);
}

static uint32_t new_serial(void)
{
    return last_serial = last_serial % UINT32_MAX + 1;
}

static void follow(struct thread *thread, enum role role)
{
    thread->serial = new_serial();
    thread->is_older_than_session = role == ROLE_UNKNOWN;
    thread->seen_ns = thread->is_older_than_session ? thread_cpu_ns(thread->tid) : 0;
    timer_count_from(thread, thread->seen_ns);
    atomic_store_explicit(&thread->was_sampled, false, memory_order_relaxed);
    set_role(thread, role, NULL);
}

static struct thread *find_or_add(pid_t tid, enum role role)
{
    struct thread *thread = threads_find(tid);
    if (!thread && (thread = threads_add(tid)))
        follow(thread, role);
    return thread;
}

/* 0 if the thread has ended. */
static uint64_t read_clock(struct thread *thread)
{
    const uint64_t cpu_ns = thread_cpu_ns(thread->tid);
    if (cpu_ns && cpu_ns < thread->seen_ns) {
        timer_stop(thread);
        follow(thread, ROLE_OTHER);
    }
    return thread->seen_ns = cpu_ns;
}

static bool for_each_task(void (*visit)(pid_t tid))
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return false;
    for (const struct dirent *task; (task = readdir(tasks));) {
        if (*task->d_name != '.')
            visit(atoi(task->d_name));
    }
    closedir(tasks);
    return true;
}

static void add_older_thread(pid_t tid)
{
    find_or_add(tid, ROLE_UNKNOWN);
}

void census_open(int signal, uint64_t interval_ns)
{
    pthread_mutex_lock(&lock);
    timers_open(interval_ns);
    timers_use_signal(signal);
    is_open = true;
    /* Twice, since a listing can skip a thread when another ends. */
    for_each_task(add_older_thread);
    if (!for_each_task(add_older_thread))
        say("only new Java threads are sampled: cannot read /proc/self/task: %s", strerror(errno));
    pthread_mutex_unlock(&lock);
}

void census_time_older_threads(void)
{
    pthread_mutex_lock(&lock);
    struct thread *thread;
    for (uint32_t i = 0; (thread = threads_at(i)); i++) {
        if (thread->tid && role_of(thread) == ROLE_UNKNOWN)
            timer_start(thread);
    }
    pthread_mutex_unlock(&lock);
}

void census_change_signal(int signal)
{
    pthread_mutex_lock(&lock);
    struct thread *thread;
    for (uint32_t i = 0; (thread = threads_at(i)); i++)
        timer_stop(thread);
    timers_use_signal(signal);
    pthread_mutex_unlock(&lock);
}

uint32_t census_enter_java(struct recorder *recorder, JNIEnv *jni)
{
    uint32_t serial = 0;
    struct sample start = {.thread_name = "", .leaf = "[starting_threads]"};
    pthread_mutex_lock(&lock);
    struct thread *thread = is_open ? find_or_add(current_tid(), ROLE_OTHER) : NULL;
    if (thread) {
        timer_stop(thread);
        start.weight = timer_take_due(thread, read_clock(thread));
        thread->is_older_than_session = false;
        serial = thread->serial = new_serial();
        set_role(thread, ROLE_JAVA, jni);
        timer_start(thread);
    }
    pthread_mutex_unlock(&lock);
    recorder_store_of_jvm(recorder, &start);
    return serial;
}

static void record_due(struct recorder *recorder, struct thread *thread, uint64_t cpu_ns,
                       enum loss loss)
{
    char name[SHORT_NAME_BYTES], printable[3 * SHORT_NAME_BYTES], leaf[sizeof printable + 2] = "";
    struct sample sample = {
        .thread_name = "", .leaf = leaf, .weight = timer_take_due(thread, cpu_ns)};
    if (!sample.weight)
        return;
    thread_short_name(thread->tid, name);
    if (recorder->options->threads) {
        sample.tid = thread->tid;
        sample.thread_serial = loss == LOSS_NONE ? 0 : thread->serial;
        sample.thread_name = name;
        atomic_store_explicit(&thread->was_sampled, true, memory_order_relaxed);
    } else {
        mid_jvmti_text(name, printable, sizeof printable);
        snprintf(leaf, sizeof leaf, "[%s]", printable);
    }
    if (loss == LOSS_NONE)
        recorder_store_of_jvm(recorder, &sample);
    else
        recorder_lose(recorder, loss, &sample);
}

static bool is_silent(const struct thread *thread, uint64_t cpu_ns)
{
    return cpu_ns >
           atomic_load_explicit(&thread->next_sample_ns, memory_order_relaxed) + SILENCE_NS;
}

/* The record stays, since a native thread can leave the JVM and live on. */
uint32_t census_leave_java(struct recorder *recorder)
{
    uint32_t serial = 0;
    pthread_mutex_lock(&lock);
    struct thread *thread = threads_find(current_tid());
    if (thread) {
        timer_stop(thread);
        const uint64_t cpu_ns = read_clock(thread);
        /* In the pool, a silent thread's time would go to other threads' stacks. */
        if (recorder && role_of(thread) == ROLE_UNKNOWN && is_silent(thread, cpu_ns))
            record_due(recorder, thread, cpu_ns, LOSS_NONE);
        else if (role_of(thread) != ROLE_OTHER)
            timers_add_to_pool(timer_take_due(thread, cpu_ns));
        set_role(thread, ROLE_OTHER, NULL);
        serial = take_was_sampled(thread) ? thread->serial : 0;
    }
    pthread_mutex_unlock(&lock);
    return serial;
}

static void visit(struct recorder *recorder, struct thread *thread, bool is_last_round)
{
    const uint64_t cpu_ns = read_clock(thread);
    const enum role role = role_of(thread);
    if (role != ROLE_OTHER && !timer_is_running(thread))
        record_due(recorder, thread, cpu_ns, LOSS_NO_TIMER);
    else if (role == ROLE_JAVA && is_last_round)
        record_due(recorder, thread, cpu_ns, LOSS_BETWEEN_TICKS);
    else if (role == ROLE_OTHER ||
             (role == ROLE_UNKNOWN && (is_last_round || is_silent(thread, cpu_ns))))
        record_due(recorder, thread, cpu_ns, LOSS_NONE);

    if (role == ROLE_OTHER || !cpu_ns || is_last_round)
        timer_stop(thread);
    else
        timer_start(thread); /* one may have become free */
    if (!cpu_ns || is_last_round)
        threads_remove(thread);
}

static void add_newer_thread(pid_t tid)
{
    pthread_mutex_lock(&lock);
    find_or_add(tid, ROLE_OTHER);
    pthread_mutex_unlock(&lock);
}

/* The lock is taken for one thread at a time, since threads that start and end need it too. */
static void take_round(struct recorder *recorder, bool is_last)
{
    for_each_task(add_newer_thread);
    struct thread *thread;
    for (uint32_t i = 0; (thread = threads_at(i)); i++) {
        pthread_mutex_lock(&lock);
        if (thread->tid)
            visit(recorder, thread, is_last);
        pthread_mutex_unlock(&lock);
    }
    const struct sample unmet = {.thread_name = "", .weight = timers_drain_pool(is_last)};
    recorder_lose(recorder, LOSS_BETWEEN_TICKS, &unmet);
}

void census_take(struct recorder *recorder)
{
    take_round(recorder, false);
}

void census_learn_names(struct recorder *recorder, const struct java_threads *java_threads,
                        bool all)
{
    struct thread *thread;
    for (uint32_t i = 0; (thread = threads_at(i)); i++) {
        pthread_mutex_lock(&lock);
        const pid_t tid = thread->tid;
        JNIEnv *jni = atomic_load_explicit(&thread->jni, memory_order_relaxed);
        const struct java_thread *named = tid ? java_threads_find(java_threads, jni) : NULL;
        if (named && (take_was_sampled(thread) || all))
            thread_names_learn(&recorder->thread_names, tid, thread->serial, named->name);
        pthread_mutex_unlock(&lock);
    }
}

void census_close(struct recorder *recorder)
{
    pthread_mutex_lock(&lock);
    const bool was_open = is_open;
    is_open = false;
    pthread_mutex_unlock(&lock);
    if (was_open)
        take_round(recorder, true);
}

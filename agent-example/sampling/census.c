#include "sampling/census.h"

#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "sampling/thread_labels.h"
#include "sampling/timers.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

/* A thread that has run for this long without its first tick has the signal blocked. */
#define SILENCE_NS (100 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held across a JVM call */
static bool is_open;

static uint64_t process_start_ns; /* the process's CPU time at the open */
static uint64_t seen_ns;          /* the CPU time that its threads' clocks have shown since */
static uint64_t unseen_samples;   /* recorded so far for the time that no clock has shown */

static enum role role_of(const struct thread *thread)
{
    return atomic_load_explicit(&thread->role, memory_order_acquire);
}

static void set_role(struct thread *thread, enum role role, JNIEnv *jni)
{
    atomic_store_explicit(&thread->jni, jni, memory_order_relaxed);
    atomic_store_explicit(&thread->role, role, memory_order_relaxed);
}

static void follow(struct thread *thread, enum role role)
{
    label_start(thread, "");
    thread->task = 0;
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
    if (cpu_ns) {
        seen_ns += cpu_ns - thread->seen_ns;
        thread->seen_ns = cpu_ns;
    }
    return cpu_ns;
}

static void add_listed_thread(pid_t tid, pid_t task, enum role role)
{
    struct thread *thread = find_or_add(tid, role);
    if (thread)
        thread->task = task;
}

static void add_older_thread(pid_t tid, pid_t task)
{
    add_listed_thread(tid, task, ROLE_UNKNOWN);
}

void census_open(int signal, uint64_t interval_ns)
{
    pthread_mutex_lock(&lock);
    timers_open(interval_ns);
    timers_use_signal(signal);
    is_open = true;
    process_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    seen_ns = unseen_samples = 0;
    /* Twice, since a listing can skip a thread when another ends. */
    tasks_for_each(add_older_thread);
    if (!tasks_for_each(add_older_thread))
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

static void observe_own_name(struct recorder *recorder, struct thread *thread, const char *name)
{
    char short_name[SHORT_NAME_BYTES] = "";
    if (*name && prctl(PR_GET_NAME, short_name) == 0)
        label_observe(&recorder->thread_names, thread, short_name, name);
}

void census_enter_java(struct recorder *recorder, JNIEnv *jni, const char *name)
{
    struct sample start = {.thread_name = "", .leaf = "[starting_threads]"};
    pthread_mutex_lock(&lock);
    struct thread *thread = is_open ? find_or_add(current_tid(), ROLE_OTHER) : NULL;
    if (thread) {
        timer_stop(thread);
        start.weight = timer_take_due(thread, read_clock(thread));
        thread->is_older_than_session = false;
        label_start(thread, name);
        observe_own_name(recorder, thread, name);
        set_role(thread, ROLE_JAVA, jni);
        timer_start(thread);
    }
    pthread_mutex_unlock(&lock);
    recorder_store_of_jvm(recorder, &start);
}

void census_rename(struct recorder *recorder, const char *name)
{
    char short_name[SHORT_NAME_BYTES] = "";
    prctl(PR_GET_NAME, short_name);
    pthread_mutex_lock(&lock);
    struct thread *thread = threads_find(current_tid());
    if (thread)
        label_rename(&recorder->thread_names, thread, short_name, name);
    pthread_mutex_unlock(&lock);
}

/* Records the weight as lost to that cause or, for LOSS_NONE, under [JVM] and the thread's name. */
static void record(struct recorder *recorder, struct thread *thread, uint64_t weight,
                   enum loss loss)
{
    if (!weight)
        return;
    char name[SHORT_NAME_BYTES], printable[3 * SHORT_NAME_BYTES], leaf[sizeof printable + 2] = "";
    struct sample sample = {.thread_name = "", .leaf = leaf, .weight = weight};
    if (thread->tid == current_tid())
        prctl(PR_GET_NAME, name);
    else
        task_short_name(thread->task, name);
    if (recorder->options->threads) {
        sample.tid = thread->tid;
        sample.thread_label = loss == LOSS_NONE ? 0 : label_of(thread);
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

/* Whose time a thread's unpaid samples are, when no tick is to come. */
static enum loss cause_of_unpaid(const struct thread *thread, uint64_t cpu_ns)
{
    const enum role role = role_of(thread);
    if (role == ROLE_OTHER)
        return LOSS_NONE;
    if (!timer_is_running(thread))
        return LOSS_NO_TIMER;
    if (!is_silent(thread, cpu_ns))
        return LOSS_BETWEEN_TICKS;
    return role == ROLE_JAVA ? LOSS_NO_SIGNAL : LOSS_NONE;
}

/* The record stays, since a native thread can leave the JVM and live on. */
void census_leave_java(struct recorder *recorder, const char *name)
{
    pthread_mutex_lock(&lock);
    struct thread *thread = threads_find(current_tid());
    if (thread) {
        const uint64_t cpu_ns = read_clock(thread);
        const enum loss cause = cause_of_unpaid(thread, cpu_ns);
        timer_stop(thread);
        /* The pool pays other threads' stacks, so it gets only what no tick could meet. */
        if (cause == LOSS_BETWEEN_TICKS)
            timers_add_to_pool(timer_take_due(thread, cpu_ns));
        else if (recorder)
            record(recorder, thread, timer_take_due(thread, cpu_ns), cause);
        if (recorder)
            record(recorder, thread, thread_take_deferred(thread), LOSS_BACKED_OFF);
        set_role(thread, ROLE_OTHER, NULL);
        if (recorder && thread_take_was_sampled(thread))
            observe_own_name(recorder, thread, name);
    }
    pthread_mutex_unlock(&lock);
}

static void forget(struct recorder *recorder, struct thread *thread)
{
    record(recorder, thread, thread_take_deferred(thread), LOSS_BACKED_OFF);
    /* The thread's ticks may have paid for time after the last reading of its clock. */
    const uint64_t paid_ns = timer_paid_until(thread);
    if (role_of(thread) == ROLE_JAVA && paid_ns > thread->seen_ns)
        seen_ns += paid_ns - thread->seen_ns;
    threads_remove(thread);
}

static void visit(struct recorder *recorder, struct thread *thread, bool is_last_round)
{
    const uint64_t cpu_ns = read_clock(thread);
    const enum role role = role_of(thread);
    enum loss cause = cause_of_unpaid(thread, cpu_ns);
    if (role == ROLE_UNKNOWN && is_last_round && cause == LOSS_BETWEEN_TICKS)
        cause = LOSS_NONE;
    if (is_last_round || cause == LOSS_NONE || cause == LOSS_NO_TIMER)
        record(recorder, thread, timer_take_due(thread, cpu_ns), cause);

    if (role == ROLE_OTHER || !cpu_ns || is_last_round || cause == LOSS_NO_TIMER)
        timer_stop(thread);
    if (!cpu_ns || is_last_round)
        forget(recorder, thread);
    else if (role != ROLE_OTHER)
        timer_start(thread); /* one may have become free */
}

static void add_newer_thread(pid_t tid, pid_t task)
{
    pthread_mutex_lock(&lock);
    add_listed_thread(tid, task, ROLE_OTHER);
    pthread_mutex_unlock(&lock);
}

/* What threads used between the last reading of their clocks and their end, if there was any. */
static void record_unseen_time(struct recorder *recorder, uint64_t process_ns)
{
    pthread_mutex_lock(&lock);
    const uint64_t known_ns = process_start_ns + seen_ns;
    pthread_mutex_unlock(&lock);
    const uint64_t total =
        process_ns > known_ns ? (process_ns - known_ns) / recorder->options->interval_ns : 0;
    if (total <= unseen_samples)
        return;
    const struct sample unseen = {
        .thread_name = "", .leaf = "[unseen_threads]", .weight = total - unseen_samples};
    recorder_store_of_jvm(recorder, &unseen);
    unseen_samples = total;
}

/* The lock is taken for one thread at a time, since threads that start and end need it too. */
static void take_round(struct recorder *recorder, bool is_last)
{
    /* Read before the threads' clocks, so that no living thread's time can seem unseen. */
    const uint64_t process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    tasks_for_each(add_newer_thread);
    struct thread *thread;
    for (uint32_t i = 0; (thread = threads_at(i)); i++) {
        pthread_mutex_lock(&lock);
        if (thread->tid)
            visit(recorder, thread, is_last);
        pthread_mutex_unlock(&lock);
    }
    record_unseen_time(recorder, process_ns);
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
        char short_name[SHORT_NAME_BYTES];
        if (named && (thread_take_was_sampled(thread) || all || !*thread->name) &&
            task_short_name(thread->task, short_name))
            label_observe(&recorder->thread_names, thread, short_name, named->name);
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

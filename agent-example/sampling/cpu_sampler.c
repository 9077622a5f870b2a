/* Samples CPU time: a timer for each Java thread, and a walk in the handler of its signal. */
#include "sampling/sampler.h"

#include "base/hot.h"
#include "base/linux.h"
#include "base/message.h"
#include "sampling/census.h"
#include "sampling/cpu_signal.h"
#include "sampling/renames.h"
#include "sampling/timers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* Written before the timers that lead to them start, and after the last handler has left. */
static struct java_threads older_threads;
static jvmtiEnv *_Atomic session_jvmti; /* NULL unless a session has CPU time by threads */

static int signal_number;

/* An older thread is looked up at every tick, since it may have left the JVM unseen. */
static JNIEnv *jni_of(struct thread *thread)
{
    if (!thread->is_older_than_session)
        return atomic_load_explicit(&thread->jni, memory_order_relaxed);
    const struct java_thread *older = java_threads_current(&older_threads);
    JNIEnv *jni = older ? older->jni : NULL;
    atomic_store_explicit(&thread->jni, jni, memory_order_relaxed);
    /* Pairs with the census, which deletes the timer of such a thread: we are done with it. */
    atomic_store_explicit(&thread->role, jni ? ROLE_JAVA : ROLE_OTHER, memory_order_release);
    return jni;
}

static void on_tick(struct recorder *recorder, struct thread *thread, const siginfo_t *info,
                    const void *ucontext)
{
    const uint64_t weight = jni_of(thread) ? timer_weigh(thread, info) : 0;
    if (!weight)
        return;
    char name[SHORT_NAME_BYTES] = "";
    struct sample sample = {
        .thread_name = name, .leaf = "", .weight = weight + thread_take_deferred(thread)};
    if (recorder->options->threads) {
        sample.tid = current_tid();
        sample.thread_label = label_of(thread);
        prctl(PR_GET_NAME, name);
        atomic_store_explicit(&thread->was_sampled, true, memory_order_relaxed);
    }
    mid_jvm_event event = {.ucontext = ucontext,
                           .flags = MID_JVM_EVENT_CARRY_OVER,
                           .elapsed_ns = weight * recorder->options->interval_ns};
    if (recorder_record(recorder, &sample, &event) == MID_E_PENDING) {
        atomic_fetch_add_explicit(&thread->deferred, sample.weight, memory_order_relaxed);
        atomic_fetch_add_explicit(&recorder->skipped, 1, memory_order_relaxed);
    }
}

static IN_HANDLER void on_signal(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal;
    const int saved_errno = errno;
    /* In a blocking call, a thread can be cancelled at any instruction, and so never leave. */
    int cancel_type;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
    struct recorder *recorder = recorder_enter();
    if (recorder) {
        struct thread *thread = timer_owner(info);
        if (thread)
            on_tick(recorder, thread, info, ucontext);
        recorder_leave();
    }
    pthread_setcanceltype(cancel_type, &cancel_type);
    errno = saved_errno;
}

static void get_name(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                     char name[THREAD_NAME_BYTES])
{
    *name = '\0';
    if (recorder && recorder->options->threads)
        jvm_thread_name(jvmti, jni, thread, name);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct recorder *recorder = jvm_was_attached_by_agent() ? NULL : recorder_enter();
    if (!recorder)
        return;
    char name[THREAD_NAME_BYTES];
    get_name(recorder, jvmti, jni, thread, name);
    cpu_signal_unblock();
    census_enter_java(recorder, jni, name);
    recorder_leave();
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct recorder *recorder = recorder_enter();
    char name[THREAD_NAME_BYTES];
    get_name(recorder, jvmti, jni, thread, name);
    census_leave_java(recorder, name);
    if (recorder)
        recorder_leave();
}

/* Up to JDK 20 it also comes for another thread, whose new name the next reading finds. */
static void on_rename(JNIEnv *jni, jthread thread)
{
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    jvmtiEnv *jvmti = atomic_load_explicit(&session_jvmti, memory_order_acquire);
    jthread self = NULL;
    char name[THREAD_NAME_BYTES] = "";
    if (jvmti && !(*jvmti)->GetCurrentThread(jvmti, &self) &&
        (*jni)->IsSameObject(jni, self, thread)) {
        get_name(recorder, jvmti, jni, thread, name);
        census_rename(recorder, name);
    }
    recorder_leave();
}

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_END, JVMTI_EVENT_THREAD_START, 0};

static bool prepare(jvmtiEnv *jvmti, const struct options *options, bool at_launch,
                    jvmtiEventCallbacks *callbacks)
{
    if (at_launch && options->threads)
        renames_listen(jvmti, callbacks, on_rename);
    callbacks->ThreadStart = on_thread_start;
    callbacks->ThreadEnd = on_thread_end;
    signal_number = cpu_signal_take(on_signal);
    if (signal_number && cpu_signal_unblock() && !at_launch)
        say("the JVM has signal %d blocked, so the threads that already run will be under [JVM], "
            "without stacks",
            signal_number);
    return signal_number != 0;
}

static bool start(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni)
{
    if (!jvm_set_events(jvmti, JVMTI_ENABLE, events))
        return false;
    /* First, so that no older thread is a new one with the address of one in the list. */
    census_open(signal_number, recorder->options->interval_ns);
    if (!java_threads_list(jvmti, jni, &older_threads))
        say("cannot find the Java threads that already run, so they will be under [JVM]");
    if (recorder->options->threads)
        atomic_store_explicit(&session_jvmti, jvmti, memory_order_release);
    census_time_older_threads();
    return true;
}

static void give_way_to_new_owner(void)
{
    const int lost = signal_number;
    signal_number = cpu_signal_take(on_signal);
    census_change_signal(signal_number);
    say("something else has taken signal %d; the time until the agent has another is [no_timer]",
        lost);
}

static void tend(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, bool before_flush)
{
    if (signal_number && !cpu_signal_is_ours())
        give_way_to_new_owner();
    census_take(recorder);
    struct java_threads java_threads;
    if (recorder->options->threads && jni && java_threads_list(jvmti, jni, &java_threads)) {
        census_learn_names(recorder, &java_threads, before_flush);
        free(java_threads.threads);
    }
}

static void stop(struct recorder *recorder, jvmtiEnv *jvmti)
{
    atomic_store_explicit(&session_jvmti, NULL, memory_order_relaxed);
    census_close(recorder);
    if (jvmti)
        jvm_set_events(jvmti, JVMTI_DISABLE, events);
    free(older_threads.threads);
    older_threads = (struct java_threads){.count = 0};
}

const struct sampler cpu_sampler = {prepare, start, tend, stop};

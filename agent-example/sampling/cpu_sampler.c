/* Samples CPU time: a timer for each Java thread, and a walk in the handler of its signal. */
#include "sampling/sampler.h"

#include "base/linux.h"
#include "base/message.h"
#include "sampling/census.h"
#include "sampling/cpu_signal.h"
#include "sampling/timers.h"
#include "sampling/walker.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define SCRATCH_COUNT 64

/* Written before the timers that lead to them start, and after the last handler has left. */
static struct shared_scratch {
    atomic_bool taken;
    struct scratch *scratch;
} scratches[SCRATCH_COUNT];
static struct java_threads older_threads;

static int signal_number;

static void walk(struct recorder *recorder, const struct sampled_thread *thread,
                 struct sample *sample)
{
    for (struct shared_scratch *shared = scratches; shared < scratches + SCRATCH_COUNT; shared++) {
        if (!atomic_exchange_explicit(&shared->taken, true, memory_order_acquire)) {
            walker_record(recorder, thread, shared->scratch, sample);
            atomic_store_explicit(&shared->taken, false, memory_order_release);
            return;
        }
    }
    recorder_lose(recorder, LOSS_BUSY, sample);
}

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
                    void *ucontext)
{
    char name[SHORT_NAME_BYTES] = "";
    JNIEnv *jni = jni_of(thread);
    struct sample sample = {
        .thread_name = name, .leaf = "", .weight = jni ? timer_weigh(thread, info) : 0};
    if (!sample.weight)
        return;
    if (recorder->options->threads) {
        sample.tid = current_tid();
        sample.thread_serial = thread->serial;
        prctl(PR_GET_NAME, name);
        atomic_store_explicit(&thread->was_sampled, true, memory_order_relaxed);
    }
    walk(recorder, &(struct sampled_thread){.jni = jni, .ucontext = cpu_signal_context(ucontext)},
         &sample);
}

static void on_signal(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal;
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    const int saved_errno = errno;
    struct thread *thread = timer_owner(info);
    if (thread)
        on_tick(recorder, thread, info, ucontext);
    errno = saved_errno;
    recorder_leave();
}

static void learn_own_name(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                           uint32_t serial)
{
    char name[THREAD_NAME_BYTES];
    if (!recorder->options->threads || !serial)
        return;
    jvm_thread_name(jvmti, jni, thread, name);
    thread_names_learn(&recorder->thread_names, current_tid(), serial, name);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct recorder *recorder = jvm_was_attached_by_agent() ? NULL : recorder_enter();
    if (!recorder)
        return;
    cpu_signal_unblock();
    learn_own_name(recorder, jvmti, jni, thread, census_enter_java(recorder, jni));
    recorder_leave();
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct recorder *recorder = recorder_enter();
    const uint32_t serial = census_leave_java(recorder);
    if (!recorder)
        return;
    learn_own_name(recorder, jvmti, jni, thread, serial);
    recorder_leave();
}

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_END, JVMTI_EVENT_THREAD_START, 0};

static bool prepare(jvmtiEnv *jvmti, const struct options *options, bool at_launch,
                    jvmtiEventCallbacks *callbacks)
{
    (void)jvmti, (void)options;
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
    for (size_t i = 0; i < SCRATCH_COUNT; i++) {
        if (!(scratches[i].scratch = scratch_create(recorder->options)))
            return fail("out of memory");
    }
    if (!jvm_set_events(jvmti, JVMTI_ENABLE, events))
        return false;
    /* First, so that no older thread is a new one with the address of one in the list. */
    census_open(signal_number, recorder->options->interval_ns);
    if (!java_threads_list(jvmti, jni, &older_threads))
        say("cannot find the Java threads that already run, so they will be under [JVM]");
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
    census_close(recorder);
    jvm_set_events(jvmti, JVMTI_DISABLE, events);
    free(older_threads.threads);
    older_threads = (struct java_threads){.count = 0};
    for (size_t i = 0; i < SCRATCH_COUNT; i++) {
        free(scratches[i].scratch);
        scratches[i].scratch = NULL;
    }
}

const struct sampler cpu_sampler = {prepare, start, tend, stop};

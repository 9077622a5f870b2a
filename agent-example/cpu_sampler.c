/* Samples CPU time: a timer for each thread, and a walk in its SIGPROF handler. */
#include "sampler.h"

#include "jvm.h"
#include "message.h"
#include "running_threads.h"
#include "timers.h"
#include "walker.h"

#include <errno.h>
#include <string.h>

#define SCRATCH_COUNT 64

static struct shared_scratch {
    atomic_bool taken;
    struct scratch scratch;
} scratches[SCRATCH_COUNT];

static struct sigaction previous_action;
static atomic_bool wants_thread_names;

static void walk(struct recorder *recorder, JNIEnv *jni, const char *thread_name, void *ucontext)
{
    const struct sampled_thread thread = {.jni = jni, .ucontext = ucontext};
    struct sample sample = {.thread_name = thread_name, .leaf = "", .weight = 1};
    for (struct shared_scratch *shared = scratches; shared < scratches + SCRATCH_COUNT; shared++) {
        if (!atomic_exchange_explicit(&shared->taken, true, memory_order_acquire)) {
            walker_record(recorder, &thread, &shared->scratch, &sample);
            atomic_store_explicit(&shared->taken, false, memory_order_release);
            return;
        }
    }
    recorder_lose(recorder, LOSS_BUSY, 1);
}

static void on_tick(struct recorder *recorder, const struct thread_timer *slot, int overruns,
                    void *ucontext)
{
    JNIEnv *jni = slot->jni;
    const char *name = slot->name;
    if (!jni) {
        const struct running_thread *thread = running_threads_current();
        if (!thread) {
            timer_pause(slot);
            return;
        }
        jni = thread->jni;
        name = thread->name;
    }
    recorder_lose(recorder, LOSS_OVERRUN, (uint64_t)overruns);
    walk(recorder, jni, recorder->options->threads ? name : "", ucontext);
}

static void pass_on(int signal, siginfo_t *info, void *ucontext)
{
    /* A handler installed between two sessions may pass the signal back here. */
    if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN ||
        info->si_errno == ELOOP)
        return;
    info->si_errno = ELOOP;
    if (previous_action.sa_flags & SA_SIGINFO)
        previous_action.sa_sigaction(signal, info, ucontext);
    else
        previous_action.sa_handler(signal);
}

static void on_sigprof(int signal, siginfo_t *info, void *ucontext)
{
    const struct thread_timer *slot = timers_slot_of(info);
    if (!slot) {
        pass_on(signal, info, ucontext);
        return;
    }
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    const int saved_errno = errno;
    if (timer_is_for_current_thread(slot))
        on_tick(recorder, slot, info->si_overrun, ucontext);
    errno = saved_errno;
    recorder_leave();
}

/*
 * Never removed: the default action for a late signal is to end the process. But someone else may
 * have replaced it since the last session.
 */
static bool install_handler(void)
{
    const struct sigaction action = {.sa_sigaction = on_sigprof,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction current;
    if (sigaction(SIGPROF, NULL, &current) == 0 && current.sa_sigaction != on_sigprof)
        previous_action = current;
    return sigaction(SIGPROF, &action, NULL) == 0 ||
           fail("cannot handle SIGPROF: %s", strerror(errno));
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    char name[THREAD_NAME_BYTES] = "";
    if (atomic_load_explicit(&wants_thread_names, memory_order_relaxed))
        jvm_thread_name(jvmti, jni, thread, name);
    timers_add_current_thread(jni, name);
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    timers_remove_current_thread();
}

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_END, JVMTI_EVENT_THREAD_START, 0};

static bool prepare(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks)
{
    (void)jvmti;
    callbacks->ThreadStart = on_thread_start;
    callbacks->ThreadEnd = on_thread_end;
    return install_handler();
}

static bool start(jvmtiEnv *jvmti, JNIEnv *jni, const struct options *options)
{
    atomic_store_explicit(&wants_thread_names, options->threads, memory_order_relaxed);
    if (!jvm_set_events(jvmti, JVMTI_ENABLE, events))
        return false;
    /* After ThreadEnd is enabled, so that no thread gets a timer and then ends unseen. */
    timers_open(options->interval_ns);
    running_threads_adopt(jvmti, jni);
    return true;
}

static void stop(jvmtiEnv *jvmti)
{
    timers_close();
    running_threads_forget();
    jvm_set_events(jvmti, JVMTI_DISABLE, events);
}

const struct sampler cpu_sampler = {prepare, start, stop};

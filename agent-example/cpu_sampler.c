/* Samples CPU time: SIGPROF, then AsyncGetCallTrace, then mid_capture(). */
#include "sampler.h"

#include "jvm.h"
#include "message.h"
#include "running_threads.h"
#include "timers.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define SCRATCH_COUNT 64

/* AsyncGetCallTrace is exported by HotSpot, but is in no header. */
struct call_frame {
    jint location; /* a bytecode index, or negative */
    jmethodID method;
};
struct call_trace {
    JNIEnv *jni;
    jint depth; /* or a negative cause of failure */
    struct call_frame *frames;
};
static void (*async_get_call_trace)(struct call_trace *trace, jint max_depth, void *ucontext);

/* Too large for the stack of a thread that may be about to overflow it. */
static struct scratch {
    atomic_bool taken;
    struct call_frame frames[WALK_DEPTH];
    mid_id ids[WALK_DEPTH];
    uint32_t locations[WALK_DEPTH];
} scratches[SCRATCH_COUNT];

static struct sigaction previous_action;
static atomic_bool wants_thread_names;

static struct scratch *take_scratch(void)
{
    for (struct scratch *scratch = scratches; scratch < scratches + SCRATCH_COUNT; scratch++) {
        if (!atomic_exchange_explicit(&scratch->taken, true, memory_order_acquire))
            return scratch;
    }
    return NULL;
}

static enum loss cause_of_failure(jint depth)
{
    switch (depth) {
    case 0:
    case -3:
        return LOSS_NO_JAVA_FRAME;
    case -2:
        return LOSS_GC_ACTIVE;
    case -8:
        return LOSS_THREAD_EXITING;
    case -9:
        return LOSS_DEOPTIMIZING;
    default:
        return LOSS_NOT_WALKABLE;
    }
}

static void store(struct recorder *recorder, struct scratch *scratch, size_t depth,
                  const char *thread_name)
{
    struct sample sample = {
        .thread_name = thread_name, .leaf = "", .ids = scratch->ids, .depth = depth, .weight = 1};
    if (recorder->options->lines) {
        for (size_t i = 0; i < depth; i++)
            scratch->locations[i] = location_of(scratch->frames[i].location);
        sample.locations = scratch->locations;
    }
    mid_section section;
    if (mid_read_begin(recorder->registry, recorder->agent, &section) != MID_OK) {
        recorder_lose(recorder, LOSS_BUSY, 1);
        return;
    }
    mid_capture(&section, &scratch->frames->method, depth, sizeof *scratch->frames, scratch->ids);
    recorder_store(recorder, &sample);
    mid_read_end(&section);
}

static void walk(struct recorder *recorder, JNIEnv *jni, const char *thread_name, void *ucontext)
{
    struct scratch *scratch = take_scratch();
    if (!scratch) {
        recorder_lose(recorder, LOSS_BUSY, 1);
        return;
    }
    struct call_trace trace = {.jni = jni, .frames = scratch->frames};
    async_get_call_trace(&trace, WALK_DEPTH, ucontext);
    if (trace.depth > 0)
        store(recorder, scratch, (size_t)trace.depth, thread_name);
    else
        recorder_store_failure(recorder, thread_name, cause_of_failure(trace.depth));
    atomic_store_explicit(&scratch->taken, false, memory_order_release);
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

/* AsyncGetCallTrace refuses to work unless someone listens to this event. */
static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)jvmti, (void)jni, (void)thread, (void)klass;
}

/* While someone listens to this one, the JIT records where inlined code is between safepoints. */
static void JNICALL on_compiled_method(jvmtiEnv *jvmti, jmethodID method, jint size,
                                       const void *code, jint map_length,
                                       const jvmtiAddrLocationMap *map, const void *details)
{
    (void)jvmti, (void)method, (void)size, (void)code, (void)map_length, (void)map, (void)details;
}

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_END, JVMTI_EVENT_THREAD_START,
                                    JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_COMPILED_METHOD_LOAD, 0};

static bool prepare(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks)
{
    /* A host that embeds the JVM may have loaded it with RTLD_LOCAL. */
    Dl_info jvm;
    void *library = dladdr((void *)(*jvmti)->GetPhase, &jvm)
                        ? dlopen(jvm.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                        : NULL;
    *(void **)&async_get_call_trace = library ? dlsym(library, "AsyncGetCallTrace") : NULL;
    if (!async_get_call_trace)
        return fail("event=cpu needs AsyncGetCallTrace, which this JVM lacks");
    callbacks->ThreadStart = on_thread_start;
    callbacks->ThreadEnd = on_thread_end;
    callbacks->ClassLoad = on_class_load;
    callbacks->CompiledMethodLoad = on_compiled_method;
    const jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
    return jvm_check(jvmti, (*jvmti)->AddCapabilities(jvmti, &capabilities), "sample CPU time") &&
           install_handler();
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

/* The fallback: AsyncGetCallTrace and mid_capture(), or mid_jvmti_capture() in a callback. */
#include "sampling/walker.h"

#include "base/jvm.h"
#include "base/message.h"

struct call_trace {
    JNIEnv *jni;
    jint depth; /* or a negative cause of failure */
    struct call_frame *frames;
};
static void (*async_get_call_trace)(struct call_trace *trace, jint max_depth, void *ucontext);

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

static enum loss walk_in_handler(struct recorder *recorder, const struct sampled_thread *thread,
                                 struct scratch *scratch, struct sample *sample,
                                 mid_section *section)
{
    struct call_frame *frames = scratch->call_frames;
    struct call_trace trace = {.jni = thread->jni, .frames = frames};
    async_get_call_trace(&trace, (jint)scratch->capacity, thread->ucontext);
    if (trace.depth <= 0)
        return cause_of_failure(trace.depth);
    sample->depth = (size_t)trace.depth;
    for (size_t i = 0; recorder->options->lines && i < sample->depth; i++)
        scratch->locations[i] = location_of(frames[i].location);
    if (mid_read_begin(recorder->registry, recorder->agent, section) != MID_OK)
        return LOSS_BUSY;
    mid_capture(section, &frames->method, sample->depth, sizeof *frames, scratch->ids);
    return LOSS_NONE;
}

enum loss walk_with_jvmti(struct recorder *recorder, const struct sampled_thread *thread,
                          struct scratch *scratch, struct sample *sample, mid_section *section)
{
    if (thread->ucontext)
        return walk_in_handler(recorder, thread, scratch, sample, section);
    mid_status status =
        mid_jvmti_capture(recorder->binding, thread->jni, recorder->agent, scratch->capacity,
                          scratch->frames, scratch->ids, &sample->depth, section);
    if (status != MID_OK)
        return status == MID_E_BUSY ? LOSS_BUSY : LOSS_NOT_WALKABLE;
    for (size_t i = 0; recorder->options->lines && i < sample->depth; i++)
        scratch->locations[i] = location_of(scratch->frames[i].location);
    return LOSS_NONE;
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

bool call_trace_start(JavaVM *vm, struct recorder *recorder)
{
    static const jvmtiEvent events[] = {JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                        0};
    if ((*vm)->GetEnv(vm, (void **)&recorder->call_trace_events, JVMTI_VERSION_1_2) != JNI_OK)
        return fail("this JVM has no JVMTI");
    jvmtiEnv *jvmti = recorder->call_trace_events;
    *(void **)&async_get_call_trace = jvm_function(jvmti, "AsyncGetCallTrace");
    if (!async_get_call_trace)
        return fail("event=cpu needs AsyncGetCallTrace, which this JVM lacks");
    const jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
    const jvmtiEventCallbacks callbacks = {.ClassLoad = on_class_load,
                                           .CompiledMethodLoad = on_compiled_method};
    return jvm_check(jvmti, (*jvmti)->AddCapabilities(jvmti, &capabilities), "sample CPU time") &&
           jvm_check(jvmti, (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks),
                     "listen to the JVM") &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

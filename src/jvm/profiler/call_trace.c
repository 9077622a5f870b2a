#include "jvm/profiler/call_trace.h"

#include "jvm/common/environment.h"
#include "jvm/profiler/debug_info.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096

/* AsyncGetCallTrace refuses to work unless someone listens to this event. */
static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)jvmti, (void)jni, (void)thread, (void)klass;
}

static bool listen(jvmtiEnv *jvmti)
{
    return !midp_debug_info_request(jvmti, (jvmtiEventCallbacks){.ClassLoad = on_class_load}) &&
           !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL);
}

const char *midp_call_trace_start(jvmtiEnv *environment, JNIEnv *jni, struct call_trace *trace)
{
    void *library = open_jvm_library((void *)(*environment)->GetPhase);
    *(void **)&trace->walk = library ? dlsym(library, "AsyncGetCallTrace") : NULL;
    if (library)
        dlclose(library);
    if (!trace->walk)
        return "the JVM has no AsyncGetCallTrace";
    if (!find_thread_key(jni, &trace->threads))
        return "the JVM's threads cannot be found from a signal handler";
    return listen(environment) ? NULL : "the JVM refused the events that AsyncGetCallTrace needs";
}

/* The kernel reads the new mask before it looks at `how`, which here is none that it knows. */
static bool is_readable(uintptr_t word)
{
    return syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) == 0 || errno != EFAULT;
}

/* The garbage collector's threads are under the key too. Their objects end before that offset. */
static JNIEnv *own_jni(const struct thread_key *threads)
{
    const uintptr_t thread = (uintptr_t)pthread_getspecific(threads->key);
    const uintptr_t jni = thread + threads->jni_offset;
    if (!thread || (jni / SMALLEST_PAGE != thread / SMALLEST_PAGE && !is_readable(jni)))
        return NULL;
    return *(const uintptr_t *)jni == threads->jni_functions ? (JNIEnv *)jni : NULL;
}

/* The numbers are those of HotSpot's forte.cpp. */
static mid_jvm_outcome cause_of_failure(jint depth)
{
    switch (depth) {
    case 0:
    case -3:
        return MID_JVM_NO_JAVA_FRAME;
    case -2:
        return MID_JVM_GC_ACTIVE;
    case -8:
        return MID_JVM_NOT_JAVA_THREAD;
    case -9:
        return MID_JVM_DEOPTIMIZING;
    default:
        return MID_JVM_NOT_WALKABLE;
    }
}

mid_jvm_outcome midp_call_trace_walk(const struct call_trace *trace, const void *ucontext,
                                     struct call_frame *frames, size_t capacity, size_t *depth)
{
    struct call_request request = {.jni = own_jni(&trace->threads), .frames = frames};
    if (!request.jni)
        return MID_JVM_NOT_JAVA_THREAD;
    trace->walk(&request, (jint)capacity, ucontext);
    if (request.depth <= 0)
        return cause_of_failure(request.depth);
    *depth = (size_t)request.depth;
    return MID_JVM_WHOLE;
}

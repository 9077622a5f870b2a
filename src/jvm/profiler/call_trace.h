/* AsyncGetCallTrace, which walks in a signal handler where the HotSpot layer cannot be had. */
#ifndef MIDP_PROFILER_CALL_TRACE_H
#define MIDP_PROFILER_CALL_TRACE_H

#include "jvm/common/threads.h"

#include <methodid/jvm.h>

/* This struct and the next are the JVM's, but no header declares them. */
struct call_frame {
    jint location;
    jmethodID method;
};

struct call_request {
    JNIEnv *jni;
    jint depth; /* or a negative cause of failure */
    struct call_frame *frames;
};

struct call_trace {
    void (*walk)(struct call_request *request, jint capacity, const void *ucontext);
    struct thread_key threads;
};

/* Takes over the environment's callbacks. NULL, or why this JVM cannot be served. */
const char *midp_call_trace_start(jvmtiEnv *environment, JNIEnv *jni, struct call_trace *trace);

/* Signal-safe. Sets *depth if the outcome is MID_JVM_WHOLE. */
mid_jvm_outcome midp_call_trace_walk(const struct call_trace *trace, const void *ucontext,
                                     struct call_frame *frames, size_t capacity, size_t *depth);

#endif

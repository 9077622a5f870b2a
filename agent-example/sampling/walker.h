/* The two ways from a thread to IDs: HotSpot's insides, or JVMTI and AsyncGetCallTrace. */
#ifndef AGENT_WALKER_H
#define AGENT_WALKER_H

#include "sampling/recorder.h"

/* AsyncGetCallTrace's, which no header declares. */
struct call_frame {
    jint location;
    jmethodID method;
};

/* Too large for the stack of a thread that may be about to overflow it. */
struct scratch {
    size_t capacity; /* one frame more than is kept, to learn whether there are more */
    mid_id *ids;
    uint32_t *locations;
    union {
        jvmtiFrameInfo *frames;
        struct call_frame *call_frames;
    };
};

/* Both are signal-safe. The memory's pages are touched only as deep as a stack goes. */
size_t scratch_bytes(const struct options *options);
struct scratch scratch_in(void *memory, const struct options *options);

/* The thread that is being sampled. */
struct sampled_thread {
    jvmtiEnv *jvmti; /* in a JVMTI callback */
    JNIEnv *jni;
    void *ucontext; /* in a signal handler */
};

/*
 * Signal-safe with a ucontext. Completes the sample with the thread's stack and stores it, or
 * counts it as lost and gives false.
 */
bool walker_record(struct recorder *recorder, const struct sampled_thread *thread,
                   struct scratch *scratch, struct sample *sample);

/* Asks whichever binding is connected. */
mid_status walker_loader_of(const struct recorder *recorder, jobject object, mid_loader *loader);

/* For jvmti_walker.c and hotspot_walker.c. After LOSS_NONE the section is open. */
typedef enum loss walk_function(struct recorder *recorder, const struct sampled_thread *thread,
                                struct scratch *scratch, struct sample *sample,
                                mid_section *section);
walk_function walk_with_hotspot, walk_with_jvmti;

/* Makes AsyncGetCallTrace ready, and says what is wrong. */
bool call_trace_start(JavaVM *vm, struct recorder *recorder);

#endif

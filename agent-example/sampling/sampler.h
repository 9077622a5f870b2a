/* A source of samples for the open recorder. Each call says what is wrong before it fails. */
#ifndef AGENT_SAMPLER_H
#define AGENT_SAMPLER_H

#include "sampling/recorder.h"

/* The most of a thread's CPU time that its samples take. */
#define SAMPLING_PERCENT 10

struct sampler {
    /* Takes what it needs from the JVM, and adds its event callbacks. */
    bool (*prepare)(jvmtiEnv *jvmti, const struct options *options, bool at_launch,
                    jvmtiEventCallbacks *callbacks);
    bool (*start)(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni);
    /* Once a second, and before each flush. `jni` may be NULL. */
    void (*tend)(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, bool before_flush);
    /* Undoes as much as was done. No sampler may be inside the recorder. `jvmti` may be NULL. */
    void (*stop)(struct recorder *recorder, jvmtiEnv *jvmti);
};

extern const struct sampler cpu_sampler, alloc_sampler;

#endif

/* A source of samples for the open recorder. Each call says what is wrong before it fails. */
#ifndef AGENT_SAMPLER_H
#define AGENT_SAMPLER_H

#include "recorder.h"

struct sampler {
    /* Also in Agent_OnLoad: takes what it needs from the JVM, and adds its event callbacks. */
    bool (*prepare)(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks);
    bool (*start)(jvmtiEnv *jvmti, JNIEnv *jni, const struct options *options);
    /* Undoes both, or as much as was done. No sampler may be inside the recorder. */
    void (*stop)(jvmtiEnv *jvmti);
};

extern const struct sampler cpu_sampler, alloc_sampler;

#endif

/* The sampled objects that may still be reachable. The library keeps the stack of each. */
#ifndef AGENT_LIVE_OBJECTS_H
#define AGENT_LIVE_OBJECTS_H

#include <methodid/jvm.h>

struct live_objects {
    struct live_object *_Atomic first;
};

/* Any thread. False without memory; the sample is then dropped. */
bool live_objects_add(struct live_objects *live, mid_jvm *jvm, JNIEnv *jni, jobject object,
                      mid_kept kept);

/* One thread at a time. Drops the samples of the objects that have been collected, or of all. */
void live_objects_sweep(struct live_objects *live, mid_jvm *jvm, JNIEnv *jni, bool all);

#endif

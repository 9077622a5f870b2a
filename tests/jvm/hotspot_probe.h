/* What the files of the native half of programs/HotSpotProbe.java share. */
#ifndef TESTS_HOTSPOT_PROBE_H
#define TESTS_HOTSPOT_PROBE_H

#include <methodid/hotspot.h>

#include <jvmti.h>
#include <stdatomic.h>
#include <stdlib.h>

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type Java_workloads_HotSpotProbe_##name(JNIEnv *jni, jclass probe, ##__VA_ARGS__);   \
    type Java_workloads_HotSpotProbe_##name(__attribute__((unused)) JNIEnv *jni,                   \
                                            __attribute__((unused)) jclass probe, ##__VA_ARGS__)

extern JavaVM *real_vm;
extern jvmtiEnv *host;
extern mid_registry *registry;
extern mid_agent agent;
extern mid_hotspot *_Atomic binding;

/* hotspot_staging.c. The real JVM, but for what a check has staged. */
JavaVM *staged_vm(void);

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void begin_section(mid_section *section)
{
    require(!mid_read_begin(registry, agent, section));
}

#endif

/* What the bindings and the front door need of JVMTI: to get a jvmtiEnv, and to give it up. */
#ifndef MIDP_JVM_ENVIRONMENT_H
#define MIDP_JVM_ENVIRONMENT_H

#include "base/atomics.h"
#include "jvm/common/vm_tables.h"

#include <methodid/methodid.h>

#include <ctype.h>
#include <dlfcn.h>
#include <jvmti.h>
#include <string.h>

static inline mid_status status_of(jvmtiError error)
{
    if (error == JVMTI_ERROR_NONE)
        return MID_OK;
    return error == JVMTI_ERROR_OUT_OF_MEMORY ? MID_E_NO_MEMORY : MID_E_RUNTIME;
}

static inline int jdk_version(jvmtiEnv *jvmti)
{
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    const int major = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    return major < 9 ? 8 : major;
}

/* For dlsym() and dlclose(); or NULL. A host that embeds the JVM may have used RTLD_LOCAL. */
static inline void *open_jvm_library(const void *jvm_function)
{
    Dl_info file;
    return dladdr(jvm_function, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/*
 * A running HotSpot crashes if a thread that is not attached asks for a jvmtiEnv. The thread in
 * Agent_OnLoad is not attached either, but the heap does not exist yet.
 */
static inline bool may_ask_for_environment(JavaVM *vm)
{
    void *jni;
    if ((*vm)->GetEnv(vm, &jni, JNI_VERSION_1_6) == JNI_OK)
        return true;
    void *library = open_jvm_library((void *)(*vm)->GetEnv);
    struct vm_tables tables;
    struct vm_field heap;
    const bool has_heap = library && vm_tables_open(library, &tables) &&
                          vm_find_field(&tables, "Universe::_collectedHeap", &heap) &&
                          *(void *const *)heap.where;
    if (library)
        dlclose(library);
    return !has_heap;
}

/*
 * HotSpot cleans up an ending thread's JVMTI state only while some environment exists. If ours were
 * the last, threads that ended after a disconnect would leave state that crashes the next agent.
 * So the first call makes one more, which is never disposed.
 */
static inline bool open_environment(JavaVM *vm, jvmtiEnv **jvmti)
{
    static void *_Atomic kept;
    if (!may_ask_for_environment(vm))
        return false;
    void *spare = atomic_load_explicit(&kept, memory_order_relaxed);
    if (!spare && (*vm)->GetEnv(vm, &spare, JVMTI_VERSION_1_2) != JNI_OK)
        return false;
    atomic_store_explicit(&kept, spare, memory_order_relaxed);
    return (*vm)->GetEnv(vm, (void **)jvmti, JVMTI_VERSION_1_2) == JNI_OK;
}

/* A dead JVM refuses. The callbacks then stay, but find the binding closed. */
static inline void close_environment(jvmtiEnv *jvmti)
{
    /* This flushes the pending events, which disposing would do with a lock of the JVM's held. */
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    (*jvmti)->DisposeEnvironment(jvmti);
}

/*
 * A hidden class's name has a dot. Before JDK 15, an anonymous class's name ends in a slash and a
 * number.
 */
static inline bool may_be_hidden(const char *name)
{
    const char *slash = strrchr(name, '/');
    return strchr(name, '.') || (slash && isdigit((unsigned char)slash[1]));
}

#endif

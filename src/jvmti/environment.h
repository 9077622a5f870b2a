/* What both bindings need of JVMTI: mostly to have a jvmtiEnv, and to give it up safely. */
#ifndef MIDP_JVMTI_ENVIRONMENT_H
#define MIDP_JVMTI_ENVIRONMENT_H

#include "base/atomics.h"
#include "base/clock.h"

#include <methodid/methodid.h>

#include <ctype.h>
#include <jvmti.h>
#include <string.h>

/* The threads that are inside a binding. The JVM does not say when its last event has arrived. */
struct users {
    atomic_bool closed;
    atomic_uint count;
};

static inline void users_leave(struct users *users)
{
    atomic_fetch_sub_explicit(&users->count, 1, memory_order_release);
}

static inline bool users_are_shut_out(const struct users *users)
{
    return atomic_load_explicit(&users->closed, memory_order_seq_cst);
}

/* False once it is closed. */
static inline bool users_enter(struct users *users)
{
    /* Pairs with users_close(): either it sees this user, or this user sees `closed`. */
    atomic_fetch_add_explicit(&users->count, 1, memory_order_seq_cst);
    if (!users_are_shut_out(users))
        return true;
    users_leave(users);
    return false;
}

/* False if some are still inside after that time. */
static inline bool users_close(struct users *users, uint32_t timeout_ms)
{
    atomic_store_explicit(&users->closed, true, memory_order_seq_cst);
    const uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;
    while (atomic_load_explicit(&users->count, memory_order_seq_cst) > 0) {
        if (clock_now_ns() >= deadline)
            return false;
        clock_nap(NS_PER_MS, NS_PER_MS);
    }
    return true;
}

static inline mid_status status_of(jvmtiError error)
{
    if (error == JVMTI_ERROR_NONE)
        return MID_OK;
    return error == JVMTI_ERROR_OUT_OF_MEMORY ? MID_E_NO_MEMORY : MID_E_RUNTIME;
}

/*
 * HotSpot cleans up an ending thread's JVMTI state only while some environment exists. If ours were
 * the last, threads that ended after a disconnect would leave state that crashes the next agent.
 * So the first call makes one more, which is never disposed.
 */
static inline bool open_environment(JavaVM *vm, jvmtiEnv **jvmti)
{
    static void *_Atomic kept;
    void *spare = atomic_load_explicit(&kept, memory_order_relaxed);
    if (!spare && (*vm)->GetEnv(vm, &spare, JVMTI_VERSION_1_2) != JNI_OK)
        return false;
    atomic_store_explicit(&kept, spare, memory_order_relaxed);
    return (*vm)->GetEnv(vm, (void **)jvmti, JVMTI_VERSION_1_2) == JNI_OK;
}

/* If the JVM refuses, as it does once it is dead, the callbacks stay but find the binding closed.
 */
static inline void close_environment(jvmtiEnv *jvmti)
{
    /* This flushes the pending events, which disposing would do with a lock of the JVM's held. */
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    (*jvmti)->DisposeEnvironment(jvmti);
}

/* A hidden class's name has a dot. Before JDK 15, an anonymous one's ends in a slash and a number.
 */
static inline bool may_be_hidden(const char *name)
{
    const char *slash = strrchr(name, '/');
    return strchr(name, '.') || (slash && isdigit((unsigned char)slash[1]));
}

#endif

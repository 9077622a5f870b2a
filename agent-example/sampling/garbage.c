#include "sampling/garbage.h"

#include "base/jvm.h"
#include "base/message.h"

#include <stdatomic.h>
#include <unistd.h>

#define MOST_ATTEMPTS 100

/* Made once and kept, since a collection may be under way while a session ends. */
static jvmtiEnv *jvmti;
static jthread exit_hook;

static atomic_bool is_wanted, exit_hook_has_run;
static _Atomic uint32_t collections_begun, last_finished;

/*
 * The JVM skips a collection, without saying so, while a thread is in a JNI critical region. So an
 * object is let go to see whether it dies. It is older than those sampled since the last time, and
 * even a young collection that takes it has therefore taken their garbage too.
 */
static _Atomic(jobject) canary;

/* Gives the one before, as a weak reference, or NULL. */
static jweak replace_canary(JNIEnv *jni)
{
    jobject fresh = (*jni)->NewByteArray(jni, 0);
    (*jni)->ExceptionClear(jni);
    jobject old = atomic_exchange(&canary, (*jni)->NewGlobalRef(jni, fresh));
    (*jni)->DeleteLocalRef(jni, fresh);
    jweak weak = old ? (*jni)->NewWeakGlobalRef(jni, old) : NULL;
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteGlobalRef(jni, old);
    return weak;
}

static bool collect_until_dead(JNIEnv *jni, jweak watched)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if ((*jvmti)->ForceGarbageCollection(jvmti) != JVMTI_ERROR_NONE)
            return false;
        if ((*jni)->IsSameObject(jni, watched, NULL))
            return true;
        usleep(1000);
    }
    return false;
}

void garbage_collect(JNIEnv *jni)
{
    /* Pairs with garbage_start(), for `jvmti`. */
    if (!jni || !atomic_load_explicit(&is_wanted, memory_order_acquire))
        return;
    const uint32_t number = atomic_fetch_add(&collections_begun, 1) + 1;
    jweak watched = replace_canary(jni);
    if (!collect_until_dead(jni, watched))
        say("the JVM would not collect, so this file counts garbage as live");
    if (watched)
        (*jni)->DeleteWeakGlobalRef(jni, watched);
    uint32_t newest = 0;
    while (newest < number && !atomic_compare_exchange_weak(&last_finished, &newest, number))
        continue;
}

static void JNICALL on_thread_start(jvmtiEnv *own, JNIEnv *jni, jthread thread)
{
    (void)own;
    if (!(*jni)->IsSameObject(jni, thread, exit_hook))
        return;
    garbage_collect(jni);
    atomic_store(&exit_hook_has_run, true);
}

static jthread add_exit_hook(JNIEnv *jni)
{
    jclass type = (*jni)->FindClass(jni, "java/lang/Runtime");
    jmethodID get =
        type ? (*jni)->GetStaticMethodID(jni, type, "getRuntime", "()Ljava/lang/Runtime;") : NULL;
    jobject runtime = get ? (*jni)->CallStaticObjectMethod(jni, type, get) : NULL;
    jstring name = (*jni)->ExceptionCheck(jni) ? NULL : (*jni)->NewStringUTF(jni, "methodid-exit");
    jthread hook = name ? jvm_new(jni, "java/lang/Thread", "(Ljava/lang/String;)V", name) : NULL;
    jmethodID add =
        hook ? (*jni)->GetMethodID(jni, type, "addShutdownHook", "(Ljava/lang/Thread;)V") : NULL;
    if (add)
        (*jni)->CallVoidMethod(jni, runtime, add, hook);
    const bool is_added = add && !(*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return is_added ? (*jni)->NewGlobalRef(jni, hook) : NULL;
}

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_START, 0};

bool garbage_start(JavaVM *vm, JNIEnv *jni)
{
    if (!exit_hook)
        exit_hook = add_exit_hook(jni);
    if (!exit_hook || (!jvmti && (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK))
        return fail("cannot use live: the JVM refused a shutdown hook");
    const jvmtiEventCallbacks callbacks = {.ThreadStart = on_thread_start};
    if (!atomic_load(&canary))
        replace_canary(jni);
    atomic_store_explicit(&is_wanted, true, memory_order_release);
    return jvm_check(jvmti, (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks),
                     "listen to the JVM") &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

void garbage_stop(void)
{
    if (atomic_exchange(&is_wanted, false))
        jvm_set_events(jvmti, JVMTI_DISABLE, events);
}

uint32_t garbage_collections_begun(void)
{
    return atomic_load(&collections_begun);
}

uint32_t garbage_last_finished(void)
{
    return atomic_load(&last_finished);
}

bool garbage_was_collected_for_exit(void)
{
    return atomic_load(&exit_hook_has_run);
}

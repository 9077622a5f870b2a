/* A jvmtiEnv for the binding whose calls a check can refuse, or stop at, and whose events wait. */
#include "hotspot_probe.h"

#include <string.h>

#define MOST_LATE_TAGS 4096

enum point {
    BEFORE_SET_TAG,
    AFTER_GET_TAG,
    BEFORE_SCAN,
    POINTS,
};

static struct jvmtiInterface_1_ functions;
static _Thread_local jobject hooks[POINTS];

static jvmtiEventObjectFree on_object_free;
static jvmtiEnv *environment;
static atomic_bool frees_are_late;
static _Atomic jlong late_tags[MOST_LATE_TAGS];
static atomic_int late_count;

static void run_hook(enum point point)
{
    JNIEnv *jni;
    jobject hook = hooks[point];
    if (!hook)
        return;
    hooks[point] = NULL;
    require(!(*real_vm)->GetEnv(real_vm, (void **)&jni, JNI_VERSION_1_6));
    jmethodID run = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, hook), "run", "()V");
    (*jni)->CallVoidMethod(jni, hook, run);
    (*jni)->DeleteGlobalRef(jni, hook);
    if ((*jni)->ExceptionCheck(jni)) {
        (*jni)->ExceptionDescribe(jni);
        abort();
    }
}

static jvmtiError JNICALL set_tag(jvmtiEnv *jvmti, jobject object, jlong tag)
{
    run_hook(BEFORE_SET_TAG);
    return (*host)->SetTag(jvmti, object, tag);
}

static jvmtiError JNICALL get_tag(jvmtiEnv *jvmti, jobject object, jlong *tag)
{
    const jvmtiError error = (*host)->GetTag(jvmti, object, tag);
    run_hook(AFTER_GET_TAG);
    return error;
}

static jvmtiError JNICALL get_loaded_classes(jvmtiEnv *jvmti, jint *count, jclass **mirrors)
{
    const jvmtiError error = (*host)->GetLoadedClasses(jvmti, count, mirrors);
    run_hook(BEFORE_SCAN);
    return error;
}

static void JNICALL free_now_or_later(jvmtiEnv *jvmti, jlong tag)
{
    if (!frees_are_late) {
        on_object_free(jvmti, tag);
        return;
    }
    const int index = late_count++;
    require(index < MOST_LATE_TAGS);
    late_tags[index] = tag;
}

static jvmtiError JNICALL set_callbacks(jvmtiEnv *jvmti, const jvmtiEventCallbacks *given,
                                        jint size)
{
    jvmtiEventCallbacks callbacks = *given;
    environment = jvmti;
    on_object_free = callbacks.ObjectFree;
    callbacks.ObjectFree = free_now_or_later;
    return (*host)->SetEventCallbacks(jvmti, &callbacks, size);
}

static jvmtiError JNICALL get_future_version(jvmtiEnv *jvmti, jint *version)
{
    (void)jvmti;
    *version = JVMTI_VERSION_INTERFACE_JVMTI | 99 << JVMTI_VERSION_SHIFT_MAJOR;
    return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL refuse(void)
{
    return JVMTI_ERROR_INTERNAL;
}

static jint JNICALL get_env(JavaVM *vm, void **env, jint version)
{
    (void)vm;
    const jint result = (*real_vm)->GetEnv(real_vm, env, version);
    if (result == JNI_OK && version == JVMTI_VERSION_1_2)
        *(jvmtiEnv *)*env = &functions;
    return result;
}

JavaVM *staged_vm(void)
{
    static const struct JNIInvokeInterface_ invocations = {.GetEnv = get_env};
    static JavaVM vm = &invocations;
    return &vm;
}

NATIVE(void, stageNothing)
{
    /* An older JVM's table is shorter than the header's, but has all up to GetObjectSize. */
    struct jvmtiInterface_1_ usual = {0};
    memcpy(&usual, *host, offsetof(struct jvmtiInterface_1_, GetObjectSize));
    usual.SetTag = set_tag;
    usual.GetTag = get_tag;
    usual.GetLoadedClasses = get_loaded_classes;
    usual.SetEventCallbacks = set_callbacks;
    functions = usual;
}

NATIVE(void, stageFutureVersion)
{
    functions.GetVersionNumber = get_future_version;
}

#define REFUSE_IF_NAMED(function)                                                                  \
    if (strcmp(name, #function) == 0)                                                              \
    functions.function = (__typeof__(functions.function))(void (*)(void))refuse

NATIVE(void, refuse, jstring function)
{
    const char *name = (*jni)->GetStringUTFChars(jni, function, NULL);
    REFUSE_IF_NAMED(GetPhase);
    REFUSE_IF_NAMED(GetStackTrace);
    REFUSE_IF_NAMED(GetMethodName);
    REFUSE_IF_NAMED(AddCapabilities);
    REFUSE_IF_NAMED(SetEnvironmentLocalStorage);
    REFUSE_IF_NAMED(SetEventCallbacks);
    REFUSE_IF_NAMED(SetEventNotificationMode);
    REFUSE_IF_NAMED(GetLoadedClasses);
    REFUSE_IF_NAMED(SetTag);
    (*jni)->ReleaseStringUTFChars(jni, function, name);
}

NATIVE(void, runOnce, jint point, jobject hook)
{
    hooks[point] = (*jni)->NewGlobalRef(jni, hook);
}

NATIVE(void, delayObjectFree)
{
    frees_are_late = true;
}

NATIVE(void, deliverObjectFree)
{
    for (int i = 0; i < late_count; i++) {
        const jlong tag = atomic_exchange(&late_tags[i], 0);
        if (tag)
            on_object_free(environment, tag);
    }
}

/*
 * An agent that makes the JVM calls which any AsyncGetCallTrace profiler that copies names must
 * make, and keeps nothing. What it costs is the JVM's share of the real agent's cost.
 */
#include <jvmti.h>

static void JNICALL ask_for_names(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)jni, (void)thread;
    jint count;
    jmethodID *methods;
    char *name, *signature;
    if ((*jvmti)->GetClassMethods(jvmti, klass, &count, &methods))
        return;
    for (jint i = 0;
         i < count && !(*jvmti)->GetMethodName(jvmti, methods[i], &name, &signature, NULL); i++) {
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)methods);
    if (!(*jvmti)->GetClassSignature(jvmti, klass, &name, NULL))
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
}

static void JNICALL ignore_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)jvmti, (void)jni, (void)thread, (void)klass;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    const jvmtiEventCallbacks callbacks = {.ClassLoad = ignore_load, .ClassPrepare = ask_for_names};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
}

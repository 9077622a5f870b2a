#include "jvm.h"

#include "message.h"

bool jvm_check(jvmtiEnv *jvmti, jvmtiError error, const char *action)
{
    if (error == JVMTI_ERROR_NONE)
        return true;
    char *name = NULL;
    (*jvmti)->GetErrorName(jvmti, error, &name);
    say("cannot %s: %s", action, name ? name : "JVMTI error");
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    return false;
}

int jvm_version(jvmtiEnv *jvmti)
{
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    return (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
}

bool jvm_set_events(jvmtiEnv *jvmti, jvmtiEventMode mode, const jvmtiEvent *events)
{
    jvmtiError error = JVMTI_ERROR_NONE;
    for (; *events && !error; events++)
        error = (*jvmti)->SetEventNotificationMode(jvmti, mode, *events, NULL);
    return jvm_check(jvmti, error, "switch the JVM's events");
}

void jvm_thread_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, char name[THREAD_NAME_BYTES])
{
    jvmtiThreadInfo info;
    *name = '\0';
    if ((*jvmti)->GetThreadInfo(jvmti, thread, &info) != JVMTI_ERROR_NONE)
        return;
    mid_jvmti_text(info.name, name, THREAD_NAME_BYTES);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
    (*jni)->DeleteLocalRef(jni, info.thread_group);
    (*jni)->DeleteLocalRef(jni, info.context_class_loader);
}

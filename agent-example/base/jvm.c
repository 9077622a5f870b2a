#include "base/jvm.h"

#include "base/message.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Not thread-local storage: a library with some makes others' first use of theirs allocate. */
static pthread_key_t attached_vm;
static pthread_once_t key_is_made = PTHREAD_ONCE_INIT;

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
    snprintf(name, THREAD_NAME_BYTES, "%s", info.name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
    (*jni)->DeleteLocalRef(jni, info.thread_group);
    (*jni)->DeleteLocalRef(jni, info.context_class_loader);
}

void *jvm_function(jvmtiEnv *jvmti, const char *name)
{
    /* A host that embeds the JVM may have loaded it with RTLD_LOCAL. */
    Dl_info jvm;
    void *library = dladdr((void *)(*jvmti)->GetPhase, &jvm)
                        ? dlopen(jvm.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                        : NULL;
    return library ? dlsym(library, name) : NULL;
}

static void detach(void *attached)
{
    JavaVM *vm = attached;
    (*vm)->DetachCurrentThread(vm);
}

static void make_key(void)
{
    pthread_key_create(&attached_vm, detach);
}

JNIEnv *jvm_attach(JavaVM *vm)
{
    JNIEnv *jni;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "methodid-agent", NULL};
    pthread_once(&key_is_made, make_key);
    pthread_setspecific(attached_vm, vm);
    if ((*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &arguments) == JNI_OK)
        return jni;
    pthread_setspecific(attached_vm, NULL);
    return NULL;
}

bool jvm_was_attached_by_agent(void)
{
    pthread_once(&key_is_made, make_key);
    return pthread_getspecific(attached_vm) != NULL;
}

static jobject unless_thrown(JNIEnv *jni, jobject result)
{
    if (!(*jni)->ExceptionCheck(jni))
        return result;
    (*jni)->ExceptionClear(jni);
    return NULL;
}

jobject jvm_new(JNIEnv *jni, const char *class_name, const char *signature, ...)
{
    jclass type = (*jni)->FindClass(jni, class_name);
    jmethodID method = type ? (*jni)->GetMethodID(jni, type, "<init>", signature) : NULL;
    va_list arguments;
    va_start(arguments, signature);
    jobject result = method ? (*jni)->NewObjectV(jni, type, method, arguments) : NULL;
    va_end(arguments);
    return unless_thrown(jni, result);
}

jobject jvm_call(JNIEnv *jni, jobject object, const char *name, const char *signature, ...)
{
    jclass type = object ? (*jni)->GetObjectClass(jni, object) : NULL;
    jmethodID method = type ? (*jni)->GetMethodID(jni, type, name, signature) : NULL;
    va_list arguments;
    va_start(arguments, signature);
    jobject result = method ? (*jni)->CallObjectMethodV(jni, object, method, arguments) : NULL;
    va_end(arguments);
    return unless_thrown(jni, result);
}

#include "sampling/renames.h"

#include "base/jvm.h"

typedef void JNICALL name_setter(JNIEnv *jni, jthread thread, jstring name);

static name_setter *of_the_jvm;
static rename_listener *on_rename;

static void JNICALL set_name(JNIEnv *jni, jthread thread, jstring name)
{
    on_rename(jni, thread);
    of_the_jvm(jni, thread, name);
}

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                            void *function, void **replacement)
{
    (void)jvmti, (void)jni, (void)thread, (void)method;
    if (function == (void *)of_the_jvm)
        *replacement = (void *)set_name;
}

void renames_listen(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks, rename_listener *listener)
{
    const jvmtiCapabilities capabilities = {.can_generate_native_method_bind_events = 1};
    on_rename = listener;
    of_the_jvm = (name_setter *)jvm_function(jvmti, "JVM_SetNativeThreadName");
    callbacks->NativeMethodBind = on_bind;
    if (!(*jvmti)->AddCapabilities(jvmti, &capabilities))
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND,
                                           NULL);
}

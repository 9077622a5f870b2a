#include "base/jvm_flags.h"

#include "base/jvm.h"

#include <string.h>

/* The last word decides, as it does for the JVM. */
static bool turns_on(const char *arguments, const char *flag)
{
    bool is_on = false;
    for (const char *found = arguments; (found = strstr(found, flag)); found++) {
        if (found > arguments && (found[-1] == '+' || found[-1] == '-'))
            is_on = found[-1] == '+';
    }
    return is_on;
}

/* JVMTI does not give the JVM's arguments. This is where jcmd's attach gets them. */
static jstring arguments_of_jvm(jvmtiEnv *jvmti, JNIEnv *jni)
{
    jobject (*fill)(JNIEnv *, jobject properties);
    *(void **)&fill = jvm_function(jvmti, "JVM_InitAgentProperties");
    jobject properties = fill ? jvm_new(jni, "java/util/Properties", "()V") : NULL;
    if (properties)
        fill(jni, properties);
    jstring key = (*jni)->ExceptionCheck(jni) ? NULL : (*jni)->NewStringUTF(jni, "sun.jvm.args");
    (*jni)->ExceptionClear(jni);
    return jvm_call(jni, key ? properties : NULL, "getProperty",
                    "(Ljava/lang/String;)Ljava/lang/String;", key);
}

bool jvm_ends_abruptly(jvmtiEnv *jvmti, JNIEnv *jni)
{
    if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK)
        return false;
    jstring arguments = arguments_of_jvm(jvmti, jni);
    const char *text = arguments ? (*jni)->GetStringUTFChars(jni, arguments, NULL) : NULL;
    /* The command of OnOutOfMemoryError is nearly always `kill -9`. */
    const bool does = text && (turns_on(text, "ExitOnOutOfMemoryError") ||
                               turns_on(text, "CrashOnOutOfMemoryError") ||
                               strstr(text, "-XX:OnOutOfMemoryError="));
    if (text)
        (*jni)->ReleaseStringUTFChars(jni, arguments, text);
    (*jni)->PopLocalFrame(jni, NULL);
    return does;
}

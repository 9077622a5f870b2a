/*
 * From a java.lang.Class to its Klass, with Unsafe.getLong(). JNI cannot name that hidden field,
 * and a made-up jfieldID is fatal under -Xcheck:jni.
 */
#include "hotspot/binding.h"

static bool open_unsafe(JNIEnv *jni, const char *name, const char *type,
                        struct mirror_reader *mirrors)
{
    jclass unsafe = (*jni)->FindClass(jni, name);
    jfieldID instance = unsafe ? (*jni)->GetStaticFieldID(jni, unsafe, "theUnsafe", type) : NULL;
    mirrors->get_long =
        instance ? (*jni)->GetMethodID(jni, unsafe, "getLong", "(Ljava/lang/Object;J)J") : NULL;
    if (mirrors->get_long)
        mirrors->unsafe =
            (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, unsafe, instance));
    (*jni)->ExceptionClear(jni);
    return mirrors->unsafe != NULL;
}

bool midp_mirrors_open(JNIEnv *jni, struct mirror_reader *mirrors)
{
    return open_unsafe(jni, "jdk/internal/misc/Unsafe", "Ljdk/internal/misc/Unsafe;", mirrors) ||
           open_unsafe(jni, "sun/misc/Unsafe", "Lsun/misc/Unsafe;", mirrors);
}

uintptr_t midp_klass_of(const struct connection *connection, JNIEnv *jni, jclass mirror)
{
    jlong klass =
        (*jni)->CallLongMethod(jni, connection->mirrors.unsafe, connection->mirrors.get_long,
                               mirror, (jlong)connection->jvm.layout.klass.in_mirror);
    if (!(*jni)->ExceptionCheck(jni))
        return (uintptr_t)klass;
    /* A stack overflow, which the class's own loading has not had. */
    (*jni)->ExceptionClear(jni);
    return 0;
}

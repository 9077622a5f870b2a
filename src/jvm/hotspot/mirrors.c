/*
 * From a java.lang.Class to its Klass. JNI cannot name that hidden field, and a made-up jfieldID is
 * fatal under -Xcheck:jni. Unsafe.getLong() can read it. But a call of Java code is where the JVM
 * throws what Thread.stop() has sent, or a StackOverflowError. So the connect looks up the C
 * function behind that native method, and events call the function.
 */
#include "base/hot.h"
#include "jvm/hotspot/binding.h"

#define GET_LONG "getLong"
#define GET_LONG_SIGNATURE "(Ljava/lang/Object;J)J"

/* The jfieldID of an instance's field is its offset, followed by the two bits 10. */
#define INSTANCE_FIELD_TAG 2
#define LARGEST_FIELD_OFFSET 1024

/* A native method's function is in the word after its Method. */
static uintptr_t find_function(const struct layout *layout, uintptr_t klass)
{
    const uintptr_t method = midp_find_method(layout, klass, GET_LONG, GET_LONG_SIGNATURE);
    return method && peek16(method + layout->method.access_flags) & MODIFIER_NATIVE
               ? peek(method + layout->method.size)
               : 0;
}

static bool open_unsafe(JNIEnv *jni, const struct layout *layout, const char *name,
                        const char *type, struct mirror_reader *mirrors)
{
    jclass unsafe = (*jni)->FindClass(jni, name);
    jfieldID field = unsafe ? (*jni)->GetStaticFieldID(jni, unsafe, "theUnsafe", type) : NULL;
    jmethodID method =
        field ? (*jni)->GetMethodID(jni, unsafe, GET_LONG, GET_LONG_SIGNATURE) : NULL;
    jobject instance = method ? (*jni)->GetStaticObjectField(jni, unsafe, field) : NULL;
    const jlong offset = (jlong)layout->mirror.klass;
    const jlong klass =
        instance ? (*jni)->CallLongMethod(jni, instance, method, unsafe, offset) : 0;
    (*jni)->ExceptionClear(jni);
    mirrors->get_long =
        (__typeof__(mirrors->get_long))(klass ? find_function(layout, (uintptr_t)klass) : 0);
    if (mirrors->get_long && mirrors->get_long(jni, instance, unsafe, offset) == klass)
        mirrors->unsafe = (*jni)->NewGlobalRef(jni, instance);
    return mirrors->unsafe != NULL;
}

static bool find_count_of_redefinitions(JNIEnv *jni, struct layout *layout)
{
    jclass type = (*jni)->FindClass(jni, "java/lang/Class");
    const uintptr_t field =
        type ? (uintptr_t)(*jni)->GetFieldID(jni, type, "classRedefinedCount", "I") : 0;
    (*jni)->ExceptionClear(jni);
    layout->mirror.redefinitions = field >> 2;
    return field % 4 == INSTANCE_FIELD_TAG && field >> 2 < LARGEST_FIELD_OFFSET;
}

bool midp_mirrors_open(JNIEnv *jni, struct layout *layout, struct mirror_reader *mirrors)
{
    return (layout->pool.version != NO_FIELD || find_count_of_redefinitions(jni, layout)) &&
           (open_unsafe(jni, layout, "jdk/internal/misc/Unsafe", "Ljdk/internal/misc/Unsafe;",
                        mirrors) ||
            open_unsafe(jni, layout, "sun/misc/Unsafe", "Lsun/misc/Unsafe;", mirrors));
}

IN_REGISTERING uintptr_t midp_klass_of(const struct connection *connection, JNIEnv *jni,
                                       jclass mirror)
{
    const struct mirror_reader *mirrors = &connection->mirrors;
    return (uintptr_t)mirrors->get_long(jni, mirrors->unsafe, mirror,
                                        (jlong)connection->jvm.layout.mirror.klass);
}

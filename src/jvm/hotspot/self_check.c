/* Before the first sample: walks a stack that is known, and compares what it reads with JVMTI. */
#include "jvm/hotspot/binding.h"
#include "jvm/hotspot/method.h"

#include <string.h>

#define CLASS_NAME "MethodidCheck"
#define CHECKED_FRAMES 2
#define LINE_OF_CALL 1000

/*
 * static void outer(long check) { nop on line 7; inner(check) on line 1000; }
 * static native void inner(long check);
 *
 * The step between the lines is one that is stored in the long form.
 */
static const char class_file[] =
    "\xCA\xFE\xBA\xBE\0\0\0\x32\0\x0D"
    "\1\0\x0D" CLASS_NAME        /* 1 */
    "\7\0\1"                     /* 2: this class */
    "\1\0\x10java/lang/Object"   /* 3 */
    "\7\0\3"                     /* 4: its superclass */
    "\1\0\5outer"                /* 5 */
    "\1\0\5inner"                /* 6 */
    "\1\0\4(J)V"                 /* 7 */
    "\x0C\0\6\0\7"               /* 8 */
    "\x0A\0\2\0\x08"             /* 9: the method `inner` */
    "\1\0\4Code"                 /* 10 */
    "\1\0\x0FLineNumberTable"    /* 11 */
    "\1\0\x0ASourceFile"         /* 12 */
    "\0\x30\0\2\0\4\0\0\0\0\0\2" /* final; no interfaces or fields; two methods */
    "\1\x08\0\6\0\7\0\0"         /* inner */
    "\0\x08\0\5\0\7\0\1"         /* outer */
    "\0\x0A\0\0\0\x22\0\2\0\2"   /* its code: two slots of stack, two of locals */
    "\0\0\0\6\0\x1E\xB8\0\x09\xB1\0\0\0\1"
    "\0\x0B\0\0\0\x0A\0\2\0\0\0\7\0\1\3\xE8" /* its lines */
    "\0\1\0\x0C\0\0\0\2\0\1";                /* the source file has the class's name */

struct check {
    mid_hotspot *binding;
    const char *complaint;
};

static bool agrees_with_jvmti(jvmtiEnv *jvmti, jmethodID method, const mid_sighting *ours)
{
    char *name = NULL, *signature = NULL;
    jint modifiers = 0;
    bool agrees = !(*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL) &&
                  !(*jvmti)->GetMethodModifiers(jvmti, method, &modifiers) &&
                  strcmp(name, ours->name) == 0 && strcmp(signature, ours->signature) == 0 &&
                  (uint32_t)modifiers == ours->modifiers;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return agrees;
}

/* A Java agent may have added code to the class, so no more than this is asked of the lines. */
static bool has_line_of_call(const mid_sighting *ours, int32_t location)
{
    const mid_method_info info = {.lines = ours->lines, .line_count = ours->line_count};
    return location < 0 || mid_line_at(&info, location) == LINE_OF_CALL;
}

static const char *check_frame(const mid_hotspot *binding, uintptr_t address, int32_t location,
                               const jvmtiFrameInfo *theirs, uintptr_t loader_data)
{
    const struct layout *layout = &binding->connection->jvm.layout;
    struct method method;
    mid_sighting ours;
    mid_line buffer[64];
    if (location != theirs->location)
        return "a bytecode index differs from JVMTI's";
    if (!midp_method_read(layout, address, true, &method) ||
        !midp_method_copy(layout, &method, "", buffer, sizeof buffer, &ours) ||
        !agrees_with_jvmti(binding->jvmti, theirs->method, &ours) ||
        strcmp(ours.class_name, CLASS_NAME) != 0 || strcmp(ours.source_file, CLASS_NAME) != 0)
        return "a method's names differ from JVMTI's";
    if (!has_line_of_call(&ours, location))
        return "a line table is not as in its class file";
    return method.marks.loader_data == loader_data ? NULL : "a class's loader cannot be found";
}

static const char *check_stack(const mid_hotspot *binding, JNIEnv *jni, jclass mirror)
{
    const struct connection *connection = binding->connection;
    uint64_t methods[CHECKED_FRAMES];
    int32_t locations[CHECKED_FRAMES];
    struct walk walk = {.jvm = &connection->jvm,
                        .methods = methods,
                        .locations = locations,
                        .capacity = CHECKED_FRAMES};
    midp_walk(&walk, NULL);

    jvmtiFrameInfo frames[CHECKED_FRAMES];
    jint count = 0;
    (*binding->jvmti)->GetStackTrace(binding->jvmti, NULL, 0, CHECKED_FRAMES, frames, &count);
    if (count != CHECKED_FRAMES || walk.count != CHECKED_FRAMES)
        return "a known stack cannot be walked";
    uintptr_t loader_data =
        peek(midp_klass_of(connection, jni, mirror) + connection->jvm.layout.klass.loader_data);
    const char *complaint = NULL;
    for (int i = 0; i < CHECKED_FRAMES && !complaint; i++)
        complaint = check_frame(binding, methods[i], locations[i], &frames[i], loader_data);
    return complaint;
}

static void JNICALL inner(JNIEnv *jni, jclass mirror, jlong address)
{
    struct check *check = (struct check *)(uintptr_t)address;
    check->complaint = check_stack(check->binding, jni, mirror);
}

/* In a loader of its own, so that it can unload, and be defined again. */
static jclass define_class(JNIEnv *jni)
{
    jclass loader_class = (*jni)->FindClass(jni, "java/security/SecureClassLoader");
    jmethodID constructor = loader_class ? (*jni)->GetMethodID(jni, loader_class, "<init>",
                                                               "(Ljava/lang/ClassLoader;)V")
                                         : NULL;
    jobject loader = constructor ? (*jni)->NewObject(jni, loader_class, constructor, NULL) : NULL;
    if ((*jni)->ExceptionCheck(jni))
        return NULL;
    return (*jni)->DefineClass(jni, CLASS_NAME, loader, (const jbyte *)class_file,
                               sizeof class_file - 1);
}

const char *midp_hotspot_check_self(mid_hotspot *binding, JNIEnv *jni)
{
    static const JNINativeMethod native = {"inner", "(J)V", (void *)inner};
    struct check check = {binding, "the JVM does not run the class that checks it"};
    jclass mirror = define_class(jni);
    jmethodID outer = mirror && (*jni)->RegisterNatives(jni, mirror, &native, 1) == JNI_OK
                          ? (*jni)->GetStaticMethodID(jni, mirror, "outer", "(J)V")
                          : NULL;
    if (outer)
        (*jni)->CallStaticVoidMethod(jni, mirror, outer, (jlong)(uintptr_t)&check);
    (*jni)->ExceptionClear(jni);
    return check.complaint;
}

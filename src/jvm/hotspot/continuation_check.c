/*
 * Much of what leads to a virtual thread's frames in the heap is in no table. So the connect
 * freezes two nested continuations, and walks their frames from the inside.
 */
#include "jvm/hotspot/binding.h"

#include <string.h>

#define SCOPE CONTINUATION "Scope"
#define CHECK_NAME "MethodidYield"

#define NESTING 2
#define FRAMES_IN_EACH 6 /* inner, run, enter0, enter, enterSpecial, and Continuation's run */
#define ATTEMPTS 16      /* since a walk is rightly cut if the garbage collector gets in its way */

/*
 * static ContinuationScope scope; static long check;
 * public void run() { if (!Continuation.yield(scope)) monitorexit(this); inner(check); }
 * static native void inner(long check);
 *
 * No compiler takes a method with such a monitor. So the frames are thawed one by one, even under
 * -Xcomp, and those of run()'s callers are still in the heap when it calls inner().
 */
static const char class_file[] =
    "\xCA\xFE\xBA\xBE\0\0\0\x32\0\x1D"
    "\1\0\x0D" CHECK_NAME        /* 1 */
    "\7\0\1"                     /* 2: this class */
    "\1\0\x10java/lang/Object"   /* 3 */
    "\7\0\3"                     /* 4: its superclass */
    "\1\0\x12java/lang/Runnable" /* 5 */
    "\7\0\5"                     /* 6: its interface */
    "\1\0\5scope"                /* 7 */
    "\1\0\x23L" SCOPE ";"        /* 8 */
    "\x0C\0\7\0\x08"             /* 9 */
    "\x09\0\2\0\x09"             /* 10: the field `scope` */
    "\1\0\5check"                /* 11 */
    "\1\0\1J"                    /* 12 */
    "\x0C\0\x0B\0\x0C"           /* 13 */
    "\x09\0\2\0\x0D"             /* 14: the field `check` */
    "\1\0\5inner"                /* 15 */
    "\1\0\4(J)V"                 /* 16 */
    "\x0C\0\x0F\0\x10"           /* 17 */
    "\x0A\0\2\0\x11"             /* 18: the method `inner` */
    "\1\0\x1C" CONTINUATION      /* 19 */
    "\7\0\x13"                   /* 20 */
    "\1\0\5yield"                /* 21 */
    "\1\0\x26(L" SCOPE ";)Z"     /* 22 */
    "\x0C\0\x15\0\x16"           /* 23 */
    "\x0A\0\x14\0\x17"           /* 24: the method `yield` */
    "\1\0\3run"                  /* 25 */
    "\1\0\3()V"                  /* 26 */
    "\1\0\4Code"                 /* 27 */
    "\1\0\x0DStackMapTable"      /* 28 */
    "\0\x30\0\2\0\4\0\1\0\6\0\2" /* final; one interface; two fields */
    "\0\x08\0\7\0\x08\0\0"       /* scope */
    "\0\x08\0\x0B\0\x0C\0\0\0\2" /* check; two methods */
    "\1\x08\0\x0F\0\x10\0\0"     /* inner */
    "\0\1\0\x19\0\x1A\0\1"       /* run */
    "\0\x1B\0\0\0\x27\0\2\0\1"   /* its code: two slots of stack, one of locals */
    "\0\0\0\x12\xB2\0\x0A\xB8\0\x18\x9A\0\5\x2A\xC3\xB2\0\x0E\xB8\0\x12\xB1\0\0\0\1"
    "\0\x1C\0\0\0\3\0\1\x0B" /* the branch's target has the first frame's types */
    "\0\0";

struct check {
    struct jvm *jvm;
    jclass continuation_class;
    jmethodID constructor, run;
    jobject scope, body;
    int depth;
    bool has_passed;
};

/* The first run yields, and the second goes on to inner(). */
static void run_continuation(JNIEnv *jni, struct check *check)
{
    jobject continuation = (*jni)->NewObject(jni, check->continuation_class, check->constructor,
                                             check->scope, check->body);
    check->depth++;
    for (int runs = 0; runs < 2 && !(*jni)->ExceptionCheck(jni); runs++)
        (*jni)->CallVoidMethod(jni, continuation, check->run);
    check->depth--;
    (*jni)->DeleteLocalRef(jni, continuation);
}

/* The walk stops at the return barrier while it knows no more, and so shows where that is. */
static bool walks_through_heap(struct jvm *jvm)
{
    struct continuations *known = &jvm->continuations;
    uint64_t methods[NESTING * FRAMES_IN_EACH];
    struct walk walk = {.jvm = jvm, .methods = methods, .capacity = NESTING * FRAMES_IN_EACH};
    known->entry_field = 0;
    midp_walk(&walk, NULL);
    if (walk.outcome != MID_HOTSPOT_CUT_AT_CONTINUATION)
        return false;
    const struct blob stubs = midp_find_blob(&jvm->layout, walk.return_barrier);
    known->stubs = (struct range){stubs.address, end_of(&jvm->layout, stubs) - stubs.address};
    known->entry_field = midp_entry_field_loaded_at(walk.return_barrier);
    midp_walk(&walk, NULL);
    const uint64_t *outer = methods + FRAMES_IN_EACH;
    return walk.count == walk.capacity && methods[3] == known->enter &&
           methods[4] == known->enter_special &&
           memcmp(methods, outer, FRAMES_IN_EACH * sizeof *methods) == 0;
}

static void JNICALL inner(JNIEnv *jni, jclass mirror, jlong address)
{
    (void)mirror;
    struct check *check = (struct check *)(uintptr_t)address;
    if (check->depth < NESTING)
        run_continuation(jni, check);
    else
        check->has_passed = walks_through_heap(check->jvm);
}

/* Only our own loader's module gains that. */
static bool export_package(JNIEnv *jni, jclass from, jclass to)
{
    jclass class_class = (*jni)->GetObjectClass(jni, from),
           module_class = (*jni)->FindClass(jni, "java/lang/Module");
    jfieldID module =
        module_class ? (*jni)->GetFieldID(jni, class_class, "module", "Ljava/lang/Module;") : NULL;
    jmethodID add = module ? (*jni)->GetMethodID(jni, module_class, "implAddExports",
                                                 "(Ljava/lang/String;Ljava/lang/Module;)V")
                           : NULL;
    jstring name = add ? (*jni)->NewStringUTF(jni, "jdk.internal.vm") : NULL;
    if (name)
        (*jni)->CallVoidMethod(jni, (*jni)->GetObjectField(jni, from, module), add, name,
                               (*jni)->GetObjectField(jni, to, module));
    return !(*jni)->ExceptionCheck(jni);
}

static bool prepare(JNIEnv *jni, struct check *check)
{
    static const JNINativeMethod native = {"inner", "(J)V", (void *)inner};
    jclass body_class =
        midp_define_class(jni, CHECK_NAME, class_file, sizeof class_file - 1, &native);
    jclass scope_class = body_class ? (*jni)->FindClass(jni, SCOPE) : NULL;
    jclass type = scope_class ? (*jni)->FindClass(jni, CONTINUATION) : NULL;
    if (!type || !export_package(jni, type, body_class))
        return false;
    jfieldID scope_field = (*jni)->GetStaticFieldID(jni, body_class, "scope", "L" SCOPE ";");
    jfieldID check_field =
        scope_field ? (*jni)->GetStaticFieldID(jni, body_class, "check", "J") : NULL;
    check->run = check_field ? (*jni)->GetMethodID(jni, type, "run", "()V") : NULL;
    check->constructor =
        check->run ? (*jni)->GetMethodID(jni, type, "<init>", "(L" SCOPE ";Ljava/lang/Runnable;)V")
                   : NULL;
    jobject scope = check->constructor ? (*jni)->AllocObject(jni, scope_class) : NULL;
    jobject body = scope ? (*jni)->AllocObject(jni, body_class) : NULL;
    if (!body)
        return false;
    (*jni)->SetStaticObjectField(jni, body_class, scope_field, scope);
    (*jni)->SetStaticLongField(jni, body_class, check_field, (jlong)(uintptr_t)check);
    /* Global, since inner() uses them too. */
    check->continuation_class = (*jni)->NewGlobalRef(jni, type);
    check->scope = (*jni)->NewGlobalRef(jni, scope);
    check->body = (*jni)->NewGlobalRef(jni, body);
    return check->continuation_class && check->scope && check->body;
}

bool midp_check_continuations(struct jvm *jvm, JNIEnv *jni)
{
    struct check check = {.jvm = jvm};
    const bool is_prepared = prepare(jni, &check);
    for (int i = 0;
         is_prepared && i < ATTEMPTS && !check.has_passed && !(*jni)->ExceptionCheck(jni); i++)
        run_continuation(jni, &check);
    (*jni)->DeleteGlobalRef(jni, check.continuation_class);
    (*jni)->DeleteGlobalRef(jni, check.scope);
    (*jni)->DeleteGlobalRef(jni, check.body);
    return check.has_passed;
}

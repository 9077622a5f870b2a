/*
 * Invariants of the binding:
 *
 * 1. Each class and loader that it knows, and that can unload, is tagged with the address of a
 *    record. ObjectFree frees the record, so a thread with a reference to the object may use it.
 * 2. Names are copied only while the caller has the class, as a reference or as a frame of its own
 *    stack. No jmethodID is saved and given back to the JVM.
 * 3. ObjectFree may run at a safepoint. It takes only `records_lock`, which is held across no call.
 * 4. The registry and the records are used only between entering and leaving `users`,
 *    which is what disconnecting waits for.
 * 5. No lock is held across a JVM call, in which a collection or a debugger can stop the thread.
 */
#ifndef METHODID_JVMTI_BINDING_H
#define METHODID_JVMTI_BINDING_H

#include "base/atomics.h"
#include "base/list.h"
#include "base/maker.h"
#include "jvm/common/environment.h"
#include "jvm/common/users.h"

#include <methodid/jvmti.h>

#include <pthread.h>

struct record {
    struct cds_list_head link;
    uint64_t value; /* a mid_loader or a mid_class */
    bool is_loader;
    bool redefined, counted_without_lines; /* under lines_lock */
};

/* A class or a loader that is about to be registered. A loader has only def.name. */
struct subject {
    jobject object;
    bool is_loader;
    mid_class_def def;
};

struct mid_jvmti {
    struct header header;
    jvmtiEnv *jvmti;
    mid_registry *registry;
    uint64_t flags;
    mid_loader bootstrap_loader;

    atomic_bool scanned; /* the classes that existed at the start have been registered */
    struct users users;

    pthread_mutex_t records_lock;
    struct cds_list_head records;

    pthread_mutex_t claims_lock;
    struct cds_list_head claims; /* oldest first */

    pthread_mutex_t lines_lock; /* orders adding line tables against dropping them */
    jvmtiEnv *marks;            /* its tags are on the classes that may have changed */
    atomic_bool looked_back;
    jfieldID redefined_count; /* of java.lang.Class, or NULL; set before looked_back */

    _Atomic uint64_t registered_classes, unloaded_classes;
    _Atomic uint64_t registered_loaders, unloaded_loaders;
    _Atomic uint64_t redefinitions, failures, classes_without_lines;
};

/* For base/maker.h. A new one goes at the end. */
/* clang-format off */
#define JVMTI_CALLS(each) \
    each(mid_jvmti_capture) \
    each(mid_jvmti_disconnect) \
    each(mid_jvmti_get_stats) \
    each(mid_jvmti_loader_of)
/* clang-format on */

struct jvmti_calls {
    struct maker maker;
    JVMTI_CALLS(DECLARE_CALL)
};

extern const struct jvmti_calls midp_jvmti_calls __attribute__((visibility("hidden")));

#define PASS_ON(...) PASS_ON_IF_FOREIGN(midp_jvmti_calls, __VA_ARGS__)

static inline void count_one(_Atomic uint64_t *counter)
{
    count_up(counter, 1);
}

/* Under lines_lock. */
static inline void count_without_lines(mid_jvmti *binding, struct record *record)
{
    if (!record->counted_without_lines)
        count_one(&binding->classes_without_lines);
    record->counted_without_lines = true;
}

static inline void deallocate(const mid_jvmti *binding, const void *memory)
{
    if (memory)
        (*binding->jvmti)->Deallocate(binding->jvmti, (unsigned char *)memory);
}

/* events.c. `jni` is NULL before VMInit. */
mid_status midp_jvmti_listen(mid_jvmti *binding, JNIEnv *jni);

/* records.c. An object that has no record gives NULL. */
mid_status midp_jvmti_get_record(mid_jvmti *binding, jobject object, struct record **record);
mid_status midp_jvmti_register_once(mid_jvmti *binding, JNIEnv *jni, const struct subject *subject,
                                    struct record **record);
mid_status midp_jvmti_register_untagged(mid_jvmti *binding, const struct subject *subject,
                                        uint64_t *value);
void midp_jvmti_unload(mid_jvmti *binding, struct record *record);
void midp_jvmti_unload_all(mid_jvmti *binding);

/*
 * classes.c. Both register a class that is new, with no methods, and its loader if that is new. The
 * first is for a class that is about to get all its methods, without lines: it may get no record.
 */
mid_status midp_jvmti_find_prepared_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                          mid_class *value);
mid_status midp_jvmti_find_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                 struct record **record);

/* methods.c. These count their failures, since an event has no caller to tell. */
void midp_jvmti_register_class(mid_jvmti *binding, JNIEnv *jni, jclass klass);
void midp_jvmti_register_method(mid_jvmti *binding, JNIEnv *jni, jmethodID method);

/* redefinition.c. Marking drops the lines that the class has, and keeps it from getting others. */
void midp_jvmti_mark_changed(mid_jvmti *binding, jclass klass);
bool midp_jvmti_may_have_changed(const mid_jvmti *binding, JNIEnv *jni, jclass klass);
/* Whether HotSpot has counted a change of the class or, since it loaded, of a superclass. */
bool midp_jvmti_has_redefined_count(const mid_jvmti *binding, JNIEnv *jni, jclass klass);

/* look_back.c. Once the hook is on. Needed at launch too, where a Java agent may come first. */
mid_status midp_jvmti_look_back(mid_jvmti *binding, JNIEnv *jni);

/* java_agents.c. False if a change that began before this call may still be under way. */
bool midp_jvmti_await_java_agents(const mid_jvmti *binding, JNIEnv *jni, const jclass *loaded,
                                  jint count);

#endif

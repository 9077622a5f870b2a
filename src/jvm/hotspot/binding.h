/*
 * The binding to HotSpot's insides. Its invariants:
 *
 * 1. A Method is read only while the caller keeps it alive, and only through peek.h. What the core
 *    gets is a copy, so no fault can happen there.
 * 2. An address alone never gives an ID. Each capture compares the symbols, or a memo of them.
 * 3. Each loader, and each hidden class that can unload alone, is in `owners` before its code runs.
 *    Its Java object is tagged with the record, and ObjectFree unloads it.
 * 4. Captures use the binding in a read section, and events between entering and leaving `users`.
 *    Disconnecting waits for both.
 * 5. No event runs Java code, which could take an exception that is meant for the application.
 */
#ifndef MIDP_HOTSPOT_BINDING_H
#define MIDP_HOTSPOT_BINDING_H

#include "base/maker.h"
#include "jvm/common/environment.h"
#include "jvm/common/users.h"
#include "jvm/hotspot/buffers.h"
#include "jvm/hotspot/memo.h"
#include "jvm/hotspot/owners.h"
#include "jvm/hotspot/stubs.h"
#include "jvm/hotspot/walk.h"

/* Reads the Klass pointer in a java.lang.Class, wherever the garbage collector has moved that. */
struct mirror_reader {
    jobject unsafe;
    jlong(JNICALL *get_long)(JNIEnv *jni, jobject unsafe, jobject object, jlong offset);
};

enum scan_state {
    SCAN_FIRST = 1, /* the classes that existed at the connect are being met */
    SCAN_AGAIN = 2, /* a hidden class was met before its loader */
};

struct all_memos {
    struct site_memos of_sites;
    struct memos of_methods;
};

/* All that is freed by the disconnect. */
struct connection {
    struct jvm jvm;
    struct owners owners;
    struct all_memos *memos;
    void *memo_mapping; /* `memos` is this, aligned */
    mid_class unowned;  /* for stubs, and a method whose owner could not be registered */
    mid_loader bootstrap_loader;
    struct mirror_reader mirrors;
    struct buffers buffers;
    struct stub_names stubs;
    atomic_uint scan; /* enum scan_state */
};

struct mid_hotspot {
    struct header header;
    struct users users;
    struct connection *connection; /* NULL once it is disconnected */
    JavaVM *vm;
    jvmtiEnv *jvmti;
    mid_registry *registry;
    uint64_t flags;
    bool hidden_classes_are_unmodifiable; /* the layout's, in a line that each event has anyway */

    _Alignas(CACHE_LINE) _Atomic uint64_t registered_loaders, unloaded_loaders;
    _Atomic uint64_t registered_hidden_classes, unloaded_hidden_classes;
    _Atomic uint64_t failures, frames_without_loader, frames_without_id;
};

/* For base/maker.h. A new one goes at the end. */
/* clang-format off */
#define HOTSPOT_CALLS(each) \
    each(mid_hotspot_capture) \
    each(mid_hotspot_disconnect) \
    each(mid_hotspot_get_stats) \
    each(mid_hotspot_loader_of) \
    each(mid_hotspot_sample)
/* clang-format on */

struct hotspot_calls {
    struct maker maker;
    HOTSPOT_CALLS(DECLARE_CALL)
};

extern const struct hotspot_calls midp_hotspot_calls __attribute__((visibility("hidden")));

#define PASS_ON(...) PASS_ON_IF_FOREIGN(midp_hotspot_calls, __VA_ARGS__)

/* survey.c. NULL, or why this JVM cannot be served. */
const char *midp_hotspot_survey(jvmtiEnv *jvmti, JNIEnv *jni, struct jvm *jvm);

/* self_check.c. Likewise. */
const char *midp_hotspot_check_self(mid_hotspot *binding, JNIEnv *jni);

/* heap_survey.c. NULL, or why this JVM cannot be served. It needs the mirrors and the stubs' names.
 */
const char *midp_hotspot_survey_heap(struct connection *connection, JNIEnv *jni);

/* mirrors.c. Opening also completes the layout of a mirror. */
bool midp_mirrors_open(JNIEnv *jni, struct layout *layout, struct mirror_reader *mirrors);

/* mirrors.c. On newer JDKs it gives 0 while StopThread has an exception waiting for the thread. */
uintptr_t midp_klass_of(const struct connection *connection, JNIEnv *jni, jclass mirror);

/* classes.c. Registers the loaders and hidden classes that exist, and those that come. */
mid_status midp_hotspot_follow_classes(mid_hotspot *binding, JNIEnv *jni);

#endif

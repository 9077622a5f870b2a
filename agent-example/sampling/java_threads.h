/*
 * JVMTI does not say which thread of the process a Java thread is. Those that ran before the
 * sampling send no ThreadStart event, and a handler cannot ask for its JNIEnv: GetEnv may allocate.
 * So they are recognised by two facts of HotSpot's. A thread's C++ object is the value of a pthread
 * key, and Thread.eetop holds its address; and the JNIEnv is a member of that object. Addresses are
 * only compared and offset here, never read.
 */
#ifndef AGENT_JAVA_THREADS_H
#define AGENT_JAVA_THREADS_H

#include "base/jvm.h"

#include <pthread.h>
#include <stdint.h>

struct java_thread {
    JNIEnv *jni;
    char name[THREAD_NAME_BYTES];
};

/* The threads that the application can see: not the compilers, for example. */
struct java_threads {
    struct java_thread *threads; /* sorted; give it to free() */
    size_t count;
    pthread_key_t key;
    uintptr_t jni_offset;
};

/* After a failure the list is empty. */
bool java_threads_list(jvmtiEnv *jvmti, JNIEnv *jni, struct java_threads *list);

/* Both are signal-safe, and give NULL for a thread that is not in the list. */
const struct java_thread *java_threads_find(const struct java_threads *list, JNIEnv *jni);
const struct java_thread *java_threads_current(const struct java_threads *list);

#endif

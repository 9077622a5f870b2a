/*
 * Threads that ran before the sampling started send no ThreadStart event, and a handler cannot ask
 * for its JNIEnv: GetEnv may allocate. So they are recognised by two facts of HotSpot's. A thread's
 * C++ object is the value of a pthread key, and Thread.eetop holds its address; and the JNIEnv is a
 * member of that object. Addresses are only compared and offset here, never read.
 */
#ifndef AGENT_RUNNING_THREADS_H
#define AGENT_RUNNING_THREADS_H

#include "recorder.h"

struct running_thread {
    uintptr_t address;
    JNIEnv *jni;
    char name[THREAD_NAME_BYTES];
};

/* Gives every thread of the process a timer. ThreadStart events must be enabled already. */
void running_threads_adopt(jvmtiEnv *jvmti, JNIEnv *jni);

/* Signal-safe, on an adopted thread. NULL if it is no Java thread, such as the collector's. */
const struct running_thread *running_threads_current(void);

/* No handler may be inside the recorder. */
void running_threads_forget(void);

#endif

/*
 * Finding the calling thread's JNIEnv in a signal handler, where GetEnv may allocate. HotSpot keeps
 * each thread's C++ object under a pthread key, and a Java thread's object contains its JNIEnv.
 */
#ifndef MIDP_JVM_THREADS_H
#define MIDP_JVM_THREADS_H

#include <jni.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define LARGEST_JNI_OFFSET 16384

struct thread_key {
    pthread_key_t key;
    uintptr_t jni_offset;    /* in the object */
    uintptr_t jni_functions; /* what a JNIEnv starts with, which tells a Java thread from others */
};

/*
 * On a Java thread. No other object can start between the thread's and its JNIEnv, so the value
 * nearest below the JNIEnv is the one. The JNIEnv itself may be under a library's own key.
 */
static inline bool find_thread_key(JNIEnv *jni, struct thread_key *found)
{
    *found = (struct thread_key){0, LARGEST_JNI_OFFSET, (uintptr_t)*jni};
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
        const uintptr_t offset = (uintptr_t)jni - (uintptr_t)pthread_getspecific(key);
        if (offset > 0 && offset < found->jni_offset) {
            found->key = key;
            found->jni_offset = offset;
        }
    }
    return found->jni_offset < LARGEST_JNI_OFFSET;
}

#endif

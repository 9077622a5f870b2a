/*
 * JVMTI cannot compare and swap a tag, and a lock around GetTag and SetTag would stop all class
 * loading when a debugger suspends its holder. So the threads that are about to tag one object
 * share a claim, and each sets the same tag. None waits for another's JVM call.
 */
#ifndef METHODID_JVMTI_CLAIMS_H
#define METHODID_JVMTI_CLAIMS_H

#include "jvm/jvmti/binding.h"

struct claim {
    jobject object; /* a global reference, so that other threads can compare it */

    struct cds_list_head link; /* these two under the binding's claims_lock */
    unsigned users;

    pthread_mutex_t record_lock; /* held across no JVM call */
    struct record *record;       /* made by the first user that needs it */
    atomic_bool tagged;          /* if not, the record goes with the claim */
};

/* Threads that have joined for one object at one time have the same claim. NULL without memory. */
struct claim *midp_jvmti_join_claim(mid_jvmti *binding, JNIEnv *jni, jobject object);
void midp_jvmti_leave_claim(mid_jvmti *binding, JNIEnv *jni, struct claim *claim);

#endif

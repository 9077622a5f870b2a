/*
 * The garbage collection that `live` needs before each file. Once the JVM has begun to die, one may
 * never end. So no caller holds a lock that VMDeath takes, and the last one is run by a shutdown
 * hook: a thread with no code, whose ThreadStart event does the work.
 */
#ifndef AGENT_GARBAGE_H
#define AGENT_GARBAGE_H

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* From now on garbage_collect() does so, and so does the exit. Says what is wrong. */
bool garbage_start(JavaVM *vm, JNIEnv *jni);
void garbage_stop(void);

/* At any time; without `jni` it does nothing. Says so if the JVM would not collect. */
void garbage_collect(JNIEnv *jni);

/*
 * Collections are numbered from 1 as they begin. An object has been through the last finished one
 * if fewer than that number had begun when it was sampled.
 */
uint32_t garbage_collections_begun(void);
uint32_t garbage_last_finished(void);

/* False at a halt, which runs no hook. */
bool garbage_was_collected_for_exit(void);

#endif

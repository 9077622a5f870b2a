/* Small helpers over JVMTI that the samplers share. */
#ifndef AGENT_JVM_H
#define AGENT_JVM_H

#include "recorder.h"

/* Says what failed, unless `error` is none. */
bool jvm_check(jvmtiEnv *jvmti, jvmtiError error, const char *action);

/* As JVMTI gives it: the JDK's number from 11 on, and less before. */
int jvm_version(jvmtiEnv *jvmti);

/* Enables or disables each event of a list that ends with 0. */
bool jvm_set_events(jvmtiEnv *jvmti, jvmtiEventMode mode, const jvmtiEvent *events);

/* A thread's printable name, cut to fit. "" if the JVM does not give it. */
void jvm_thread_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, char name[THREAD_NAME_BYTES]);

#endif

/* Small helpers over JVMTI and JNI. */
#ifndef AGENT_JVM_H
#define AGENT_JVM_H

#include <jvmti.h>
#include <stdbool.h>

/* Modified UTF-8 takes up to half as much again as the 223 bytes that are shown. */
#define THREAD_NAME_BYTES 344

/* Says what failed, unless `error` is none. */
bool jvm_check(jvmtiEnv *jvmti, jvmtiError error, const char *action);

/* As JVMTI gives it: the JDK's number from 11 on, and less before. */
int jvm_version(jvmtiEnv *jvmti);

/* Enables or disables each event of a list that ends with 0. */
bool jvm_set_events(jvmtiEnv *jvmti, jvmtiEventMode mode, const jvmtiEvent *events);

/* As the JVM spells it, cut to fit. "" if the JVM does not give it. */
void jvm_thread_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, char name[THREAD_NAME_BYTES]);

/* A function that libjvm exports, or NULL. */
void *jvm_function(jvmtiEnv *jvmti, const char *name);

/*
 * For the agent's own threads: makes this one a daemon of the JVM until it ends. NULL if the JVM
 * refuses. It may wait for the garbage collector, so hold no lock that the JVM's exit needs.
 */
JNIEnv *jvm_attach(JavaVM *vm);

bool jvm_was_attached_by_agent(void);

/* These give NULL, and clear the exception, if the object is NULL or the call fails. */
jobject jvm_new(JNIEnv *jni, const char *class_name, const char *signature, ...);
jobject jvm_call(JNIEnv *jni, jobject object, const char *name, const char *signature, ...);

#endif

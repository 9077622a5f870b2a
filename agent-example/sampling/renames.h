/*
 * Hearing of each Thread.setName(). JVMTI has no event for it, but lets an agent wrap the native
 * method behind it while the JVM starts. After an attach that is too late: the JVM would print a
 * warning on stdout.
 */
#ifndef AGENT_RENAMES_H
#define AGENT_RENAMES_H

#include <jvmti.h>

/* Runs inside Thread.setName(), before the kernel hears of the name. It is never removed. */
typedef void rename_listener(JNIEnv *jni, jthread thread);

/* In Agent_OnLoad. Adds an event callback. */
void renames_listen(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks, rename_listener *listener);

#endif

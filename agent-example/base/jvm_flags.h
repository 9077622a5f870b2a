/* What the JVM's command line says. */
#ifndef AGENT_JVM_FLAGS_H
#define AGENT_JVM_FLAGS_H

#include <jvmti.h>
#include <stdbool.h>

/* Whether an OutOfMemoryError ends the process with no event and no exit handler. */
bool jvm_ends_abruptly(jvmtiEnv *jvmti, JNIEnv *jni);

#endif

/* One run of the profiler, from start to stop. Each call says what is wrong before it fails. */
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "loop.h"
#include "profile.h"
#include "sampler.h"

struct session {
    struct options options;
    JavaVM *vm;
    jvmtiEnv *jvmti;
    const struct sampler *sampler; /* NULL once it has been stopped */
    struct recorder recorder;
    struct loop loop;
    uint64_t start_ns;

    pthread_mutex_t writing; /* guards the rest, and flushing the recorder */
    size_t peak_table_bytes; /* while the last file was written */
    struct profile profile;
};

/* Also in Agent_OnLoad. Does all that can fail because of the options. */
struct session *session_create(JavaVM *vm, const struct options *options,
                               jvmtiEventCallbacks callbacks);

/* Once the JVM has started. Connects to it; `start_ns` stays 0 if that fails. */
bool session_start(struct session *session, JNIEnv *jni);

/* Writes the profile; an empty `file` means the session's own. A failure keeps the samples. */
bool session_dump(struct session *session, const char *file);

/* May be repeated after a failure. */
bool session_stop_sampling(struct session *session);

/* Writes the report, profile and summary. May be repeated after a failure. */
bool session_finish(struct session *session, const char *file);

/* Not once the JVM is dead. Accepts NULL. */
void session_destroy(struct session *session);

/* summary.c. Call it with `writing` held. */
void session_summarize(struct session *session);

#endif

/*
 * One run of the profiler, from start to stop. Each call says what is wrong before it fails.
 * `jni` is the calling thread's, or NULL in Agent_OnLoad.
 */
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "base/loop.h"
#include "drafts.h"
#include "jvm_profile.h"
#include "sampling/sampler.h"

struct session {
    struct options options;
    bool at_launch;
    enum output_kind output_kind; /* of the start's file */
    JavaVM *vm;
    jvmtiEnv *jvmti;
    struct recorder recorder;
    struct loop loop;
    uint64_t start_ns;

    /* Guards the rest, and flushing the recorder. Its holder never waits for a collection. */
    pthread_mutex_t lock;
    const struct sampler *sampler; /* NULL once it has been stopped */
    bool jvm_is_dying;
    uint64_t start_cpu_ns, end_cpu_ns; /* the process's, as far as the profile should have it */
    uint64_t filtered_out;             /* from the last file */
    size_t peak_table_bytes;           /* while that was written */
    struct drafts drafts;
    struct jvm_profile profile;
};

/* Does all that can fail because of the options. */
struct session *session_create(JavaVM *vm, JNIEnv *jni, const struct options *options,
                               jvmtiEventCallbacks callbacks);

/* Once the JVM has started. Connects to it; `start_ns` stays 0 if that fails. */
bool session_start(struct session *session, JNIEnv *jni);

/* Writes the profile. Call garbage_collect() first. A failure keeps the samples. */
bool session_dump(struct session *session, JNIEnv *jni, const struct file_options *given);

/* Ends the sampling, then writes the profile, the report and the summary. May be repeated. */
bool session_stop(struct session *session, JNIEnv *jni, const struct file_options *given);

/*
 * session_stop() for VMDeath. Or, without `jni`, for an exit() that the JVM knows nothing of: it
 * then makes no call of the JVM's. The session must then be left as it is.
 */
void session_exit(struct session *session, JNIEnv *jni);

/* Accepts NULL. */
void session_destroy(struct session *session, JNIEnv *jni);

/* files.c. Could they be written now? */
bool session_check_files(const struct options *options, enum output_kind *kind);

/* files.c. These need the lock. A flush moves the samples into the profile, with their names. */
bool session_flush(struct session *session);
void session_write_draft(struct session *session);
bool session_pipe_is_backed_up(const struct session *session);
bool session_write(struct session *session, JNIEnv *jni, const struct file_options *given,
                   bool is_last);

/* summary.c. Likewise. */
void session_summarize(struct session *session, const struct loader_list *loaders);

#endif

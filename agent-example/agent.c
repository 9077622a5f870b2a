/*
 * A sampling profiler that stores only IDs, and resolves them when it writes the profile.
 *
 *   cpu_sampler.c, alloc_sampler.c   choose the moments
 *   walker.c                         the stack at such a moment -> IDs, in one of two ways
 *   recorder.c                       stores them, and flushes without pausing the samplers
 *   profile.c                        IDs -> names
 *   session.c                        sets up the registry and the rest
 *
 * This file has the entry points, and runs one command at a time.
 */
#include "message.h"
#include "session.h"

#include <stdlib.h>

static pthread_mutex_t command_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *session;

static void end_session(void)
{
    session_destroy(session);
    session = NULL;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    pthread_mutex_lock(&command_lock);
    if (session && !session_start(session, jni)) {
        /* As for a bad option: this JVM cannot do what was asked. */
        if (!session->start_ns)
            exit(EXIT_FAILURE);
        end_session();
    }
    pthread_mutex_unlock(&command_lock);
}

/* Comes when main ends, and on System.exit, Runtime.halt, SIGTERM and SIGINT. */
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    pthread_mutex_lock(&command_lock);
    if (session) {
        session_stop_sampling(session);
        session_finish(session, ""); /* freeing it as well would only delay the exit */
    }
    pthread_mutex_unlock(&command_lock);
}

static bool start(JavaVM *vm, JNIEnv *jni, const struct options *options)
{
    if (session)
        return fail("already profiling; stop first");
    session = session_create(vm, options,
                             (jvmtiEventCallbacks){.VMInit = on_vm_init, .VMDeath = on_vm_death});
    if (session && jni && !session_start(session, jni))
        end_session();
    return session != NULL;
}

static bool stop(const char *file)
{
    if (!session_stop_sampling(session) || !session_finish(session, file))
        return fail("the samples are kept: stop again, perhaps with another file=");
    end_session();
    return true;
}

/* `jni` is NULL at launch. */
static bool run_command(JavaVM *vm, JNIEnv *jni, const struct options *options)
{
    if (options->command == COMMAND_HELP) {
        options_print_help();
        return true;
    }
    if (options->command == COMMAND_START)
        return start(vm, jni, options);
    if (!session || !jni)
        return fail("not profiling, so there is nothing to dump or stop");
    return options->command == COMMAND_DUMP ? session_dump(session, options->file)
                                            : stop(options->file);
}

static bool parse_and_run(JavaVM *vm, JNIEnv *jni, const char *text, struct options *options)
{
    pthread_mutex_lock(&command_lock);
    const bool ok = options_parse(text, options) && run_command(vm, jni, options);
    pthread_mutex_unlock(&command_lock);
    return ok;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *text, void *reserved)
{
    (void)reserved;
    struct options options;
    /* Returning an error would end the process too, but with more lines, and those on stdout. */
    if (!parse_and_run(vm, NULL, text, &options))
        exit(EXIT_FAILURE);
    if (options.command == COMMAND_HELP)
        exit(EXIT_SUCCESS);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *text, void *reserved)
{
    (void)reserved;
    JNIEnv *jni;
    struct options options;
    if ((*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return JNI_ERR;
    return parse_and_run(vm, jni, text, &options) ? JNI_OK : JNI_ERR;
}

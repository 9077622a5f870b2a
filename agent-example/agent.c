/*
 * A sampling profiler on methodid/jvm.h, which walks the stacks, keeps them and names them.
 *
 *   sampling/cpu_sampler.c, alloc_sampler.c   choose the moments
 *   sampling/recorder.c                       opens the library, and labels and counts each sample
 *   sampling/live_objects.c                   drops the samples of the objects that have died
 *   jvm_profile.c                             flushes, and gathers the stacks of a file
 *   session.c                                 sets up the rest
 *
 * This file has the entry points, and runs one command at a time.
 */
#include "advice.h"
#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "sampling/garbage.h"
#include "session.h"
#include "writing/output.h"
#include "writing/pipe.h"

#include <stdlib.h>

#define EXIT_PATIENCE_NS (20 * NS_PER_SECOND)

static pthread_mutex_t command_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t session_ended;
static struct session *session;
static uintptr_t sessions_ended;

/* The process whose exit() has a profile to write, or 0. A forked child has none. */
static _Atomic pid_t profiled_process;

__attribute__((constructor)) static void set_up(void)
{
    init_monotonic_condition(&session_ended);
}

static void forget_session(void)
{
    session = NULL;
    atomic_store_explicit(&profiled_process, 0, memory_order_relaxed);
    sessions_ended++;
    pthread_cond_broadcast(&session_ended);
}

static void end_session(JNIEnv *jni)
{
    session_destroy(session, jni);
    forget_session();
}

static bool stop(JNIEnv *jni, const struct file_options *file)
{
    if (!session_stop(session, jni, file))
        return fail("the samples are kept: stop again, perhaps with another file=");
    end_session(jni);
    return true;
}

/* Without a session, no thread is left to write the rest to the pipes. */
static void finish_pipes_if_idle(void)
{
    if (!session)
        pipes_finish(false);
}

/* The session's JVM if its time is up, or NULL if it has ended before. */
static JavaVM *await_timeout(uintptr_t number)
{
    JavaVM *vm = NULL;
    pthread_mutex_lock(&command_lock);
    while (sessions_ended == number && !vm) {
        const uint64_t deadline_ns = session->start_ns + session->options.timeout_ns;
        const struct timespec deadline = timespec_of(deadline_ns);
        if (now_ns() < deadline_ns)
            pthread_cond_timedwait(&session_ended, &command_lock, &deadline);
        else
            vm = session->vm;
    }
    pthread_mutex_unlock(&command_lock);
    return vm;
}

static void *stop_at_timeout(void *number)
{
    static const struct file_options as_at_the_start;
    JavaVM *vm = await_timeout((uintptr_t)number);
    if (!vm)
        return NULL;
    JNIEnv *jni = jvm_attach(vm);
    garbage_collect(jni);
    pthread_mutex_lock(&command_lock);
    if (sessions_ended == (uintptr_t)number && jni)
        stop(jni, &as_at_the_start);
    else if (sessions_ended == (uintptr_t)number)
        say("cannot stop at the timeout: the JVM refused the agent's thread");
    finish_pipes_if_idle();
    pthread_mutex_unlock(&command_lock);
    return NULL;
}

/* `jni` is NULL if the JVM may not be called. */
static void *write_at_exit(void *jni)
{
    loops_abandon(); /* first: a stop may hold the lock, and be waiting for one */
    pthread_mutex_lock(&command_lock);
    if (session)
        session_exit(session, jni);
    forget_session();
    pipes_finish(true);
    pthread_mutex_unlock(&command_lock);
    return NULL;
}

/*
 * A program that embeds the JVM often exits without destroying it, and so without VMDeath. The
 * thread that exits may have a small stack, or a lock that the writing needs.
 */
static void on_process_exit(void)
{
    pthread_t writer;
    if (atomic_load_explicit(&profiled_process, memory_order_relaxed) != getpid() ||
        !thread_start(&writer, write_at_exit, NULL))
        return;
    const struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + EXIT_PATIENCE_NS);
    if (pthread_timedjoin_np(writer, NULL, &deadline) != 0)
        say("no finished profile: the process is exiting, and has waited long enough");
}

static bool start_sampling(JNIEnv *jni)
{
    static bool watches_exit;
    pthread_t timer;
    if (session->start_ns)
        return true;
    if (!session_start(session, jni))
        return false;
    watches_exit = watches_exit || atexit(on_process_exit) == 0;
    atomic_store_explicit(&profiled_process, getpid(), memory_order_relaxed);
    return !session->options.timeout_ns ||
           (thread_start(&timer, stop_at_timeout, (void *)sessions_ended) &&
            pthread_detach(timer) == 0);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    pthread_mutex_lock(&command_lock);
    if (session && !start_sampling(jni)) {
        /* As for a bad option: this JVM cannot do what was asked. */
        if (!session->start_ns)
            exit(EXIT_FAILURE);
        end_session(jni);
    }
    pthread_mutex_unlock(&command_lock);
}

/* Comes when main ends, and on System.exit, Runtime.halt, SIGTERM and SIGINT. */
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti;
    write_at_exit(jni);
}

static bool start(JavaVM *vm, JNIEnv *jni, const struct options *options)
{
    if (session && jni)
        return fail("already profiling; stop first");
    /* The command line comes after JAVA_TOOL_OPTIONS, and wins as it does for the JVM's options. */
    if (session) {
        say("the agent is given twice, and only the later options apply");
        end_session(jni);
    }
    session = session_create(vm, jni, options,
                             (jvmtiEventCallbacks){.VMInit = on_vm_init, .VMDeath = on_vm_death});
    if (session && jni && !start_sampling(jni))
        end_session(jni);
    return session != NULL;
}

/* On stderr, unless there is a file. */
static bool answer(const char *line, const char *file)
{
    struct output output;
    if (!*file) {
        say("%s", line);
        return true;
    }
    if (!output_open(&output, file, "", 0))
        return false;
    fprintf(output.stream, "%s\n", line);
    return output_commit(&output);
}

static bool tell_status(const char *file)
{
    char line[PATH_MAX + 128] = "not profiling";
    if (session && session->start_ns)
        snprintf(line, sizeof line, "%s %s for %.0f s, into %s",
                 session->sampler ? "profiling" : "stopped, with unwritten samples of",
                 session->options.alloc_bytes ? "alloc" : "cpu",
                 seconds_of(now_ns() - session->start_ns), session->options.file.name);
    return answer(line, file);
}

/* `jni` is NULL at launch. */
static bool run_command(JavaVM *vm, JNIEnv *jni, const struct options *options)
{
    if (options->command == COMMAND_HELP) {
        options_print_help(false);
        return true;
    }
    if (options->command == COMMAND_VERSION)
        return answer(mid_version(), options->file.name);
    if (options->command == COMMAND_STATUS)
        return tell_status(options->file.name);
    if (options->command == COMMAND_START)
        return start(vm, jni, options);
    if (!session || !jni)
        return fail("not profiling, so there is nothing to dump or stop");
    return options->command == COMMAND_DUMP ? session_dump(session, jni, &options->file)
                                            : stop(jni, &options->file);
}

static bool parse_and_run(JavaVM *vm, JNIEnv *jni, const char *text, struct options *options)
{
    if (!options_parse(text, false, options))
        return false;
    if (options->command == COMMAND_DUMP || options->command == COMMAND_STOP)
        garbage_collect(jni);
    pthread_mutex_lock(&command_lock);
    const bool ok = run_command(vm, jni, options);
    finish_pipes_if_idle();
    pthread_mutex_unlock(&command_lock);
    return ok;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *text, void *reserved)
{
    (void)reserved;
    struct options options;
    if (is_inherited_by_a_tool(vm, text))
        return JNI_OK;
    /* Returning an error would end the process too, but with more lines, and those on stdout. */
    if (!parse_and_run(vm, NULL, text, &options))
        exit(EXIT_FAILURE);
    if (options.command == COMMAND_HELP || options.command == COMMAND_VERSION)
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

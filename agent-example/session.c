#include "session.h"

#include "advice.h"
#include "base/jvm_flags.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "sampling/garbage.h"
#include "writing/pipe.h"

#include <stdlib.h>
#include <string.h>

/* Names that wait for the next file are taken into the profile early when there are this many. */
#define MOST_HELD_BYTES (UINT64_C(16) << 20)

static const struct file_options as_at_the_start;

static bool prepare_sampler(struct session *session, JavaVM *vm, jvmtiEventCallbacks *callbacks)
{
    static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, 0};
    if ((*vm)->GetEnv(vm, (void **)&session->jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return fail("this JVM has no JVMTI");
    jvmtiEnv *jvmti = session->jvmti;
    const struct sampler *sampler = session->options.alloc_bytes ? &alloc_sampler : &cpu_sampler;
    if (!sampler->prepare(jvmti, &session->options, session->at_launch, callbacks))
        return false;
    session->sampler = sampler;
    return jvm_check(jvmti, (*jvmti)->SetEventCallbacks(jvmti, callbacks, sizeof *callbacks),
                     "listen to the JVM") &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

struct session *session_create(JavaVM *vm, JNIEnv *jni, const struct options *options,
                               jvmtiEventCallbacks callbacks)
{
    enum output_kind kind;
    if (!session_check_files(options, &kind))
        return NULL;
    struct session *session = calloc(1, sizeof *session);
    if (!session) {
        say("out of memory");
        return NULL;
    }
    session->vm = vm;
    session->options = *options;
    session->at_launch = !jni;
    session->output_kind = kind;
    pthread_mutex_init(&session->lock, NULL);
    recorder_init(&session->recorder, &session->options);
    jvm_profile_init(&session->profile, &session->recorder);
    /* In Agent_OnLoad, so that what is compiled before VMInit is exact. And before the agent has a
     * jvmtiEnv, so that the library's VMInit comes first. */
    if ((!session->at_launch || recorder_connect(&session->recorder, vm)) &&
        prepare_sampler(session, vm, &callbacks))
        return session;
    session_destroy(session, jni);
    return NULL;
}

static void prepare_flush(struct session *session, JNIEnv *jni)
{
    if (!session->sampler)
        return;
    /* Read first: the sweep finds gone all that a collection before this had found dead. */
    session->profile.last_collection = garbage_last_finished();
    session->sampler->tend(&session->recorder, session->jvmti, jni, true);
    session->end_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* Such a file would take the place of one in the series, and its samples would be gone. */
static bool changes_the_series(const struct options *options, const struct file_options *given)
{
    const bool is_in_series = !*given->name || strcmp(given->name, options->file.name) == 0;
    return options->loop_ns && is_in_series &&
           (given->format || given->total || given->include.size || given->exclude.size);
}

bool session_dump(struct session *session, JNIEnv *jni, const struct file_options *given)
{
    if (!session->start_ns)
        return fail("the JVM is still starting, so there is nothing to dump");
    if (changes_the_series(&session->options, given))
        return fail("during loop=, a dump with its own format or filter needs its own file=");
    pthread_mutex_lock(&session->lock);
    bool written = false;
    if (!session->jvm_is_dying) {
        prepare_flush(session, jni);
        written = session_write(session, jni, given, false);
    }
    pthread_mutex_unlock(&session->lock);
    return written;
}

/* The loop's thread stays out of the JVM, and of its thread dumps, unless an option needs it. */
static JNIEnv *jni_of_loop(const struct session *session)
{
    const struct options *options = &session->options;
    return options->threads || options->live || options->verbose ? jvm_attach(session->vm) : NULL;
}

static bool holds_too_much(const struct session *session)
{
    /* With `live`, most of the stacks that wait are of objects that have died. */
    const uint64_t waiting =
        session->options.live ? recorder_stats(&session->recorder).waiting_bytes : 0;
    if (waiting > MOST_HELD_BYTES || waiting > session->options.memory_limit / 2)
        return true;
    mid_stats stats;
    return !session->options.retain &&
           mid_registry_stats(session->recorder.registry, &stats, sizeof stats) == MID_OK &&
           stats.held_bytes > MOST_HELD_BYTES;
}

static void on_second(void *context)
{
    struct session *session = context;
    JNIEnv *jni = jni_of_loop(session);
    pthread_mutex_lock(&session->lock);
    if (!session->jvm_is_dying) {
        const bool flushes = holds_too_much(session);
        session->sampler->tend(&session->recorder, session->jvmti, jni, flushes);
        if (flushes)
            session_flush(session);
        session_write_draft(session);
    }
    pthread_mutex_unlock(&session->lock);
    pipes_go_on();
}

/* Files must not pile up for a reader that has stopped. */
static bool awaits_reader(struct session *session)
{
    pthread_mutex_lock(&session->lock);
    const bool is_backed_up = session_pipe_is_backed_up(session);
    pthread_mutex_unlock(&session->lock);
    return is_backed_up;
}

static void on_period(void *context)
{
    struct session *session = context;
    if (awaits_reader(session))
        return;
    JNIEnv *jni = jni_of_loop(session);
    if (session->options.live && !jni) {
        say("no file this time: the JVM refused the agent's thread");
        return;
    }
    garbage_collect(jni);
    session_dump(session, jni, &as_at_the_start);
}

/* So that the profile of a whole run adds up to the whole process. */
static void count_start_up(struct session *session)
{
    const uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    const struct sample start_up = {
        .thread_name = "", .leaf = "[start_up]", .weight = cpu_ns / session->options.interval_ns};
    if (session->at_launch && !session->options.alloc_bytes)
        recorder_store_of_jvm(&session->recorder, &start_up);
    else
        session->start_cpu_ns = cpu_ns;
}

bool session_start(struct session *session, JNIEnv *jni)
{
    const struct options *options = &session->options;
    /* A command from jcmd can come just before VMInit. */
    if (session->start_ns || !session->sampler)
        return true;
    if (session->at_launch)
        advise_on_start_up();
    drafts_plan(&session->drafts, options, session->output_kind, session->at_launch,
                jvm_ends_abruptly(session->jvmti, jni));
    if ((!session->at_launch && !recorder_connect(&session->recorder, session->vm)) ||
        !recorder_check_connection(&session->recorder) ||
        (options->live && !garbage_start(session->vm, jni)))
        return false;
    session->start_ns = now_ns();
    session->loop = (struct loop){
        .tasks = {{NS_PER_SECOND, on_second}, {options->loop_ns, on_period}}, .context = session};
    count_start_up(session);
    recorder_open(&session->recorder);
    if (session->drafts.stands_for_older_file)
        session_write_draft(session);
    return session->sampler->start(&session->recorder, session->jvmti, jni) &&
           loop_start(&session->loop);
}

/* With the lock, or with no loop. `jvmti` is NULL if the JVM may not be called. */
static bool stop_sampling(struct session *session, jvmtiEnv *jvmti)
{
    if (!recorder_close())
        return fail("cannot stop: a thread is held up while it takes a sample");
    if (session->sampler) {
        session->sampler->stop(&session->recorder, jvmti);
        session->end_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    }
    session->sampler = NULL;
    if (jvmti)
        garbage_stop();
    return true;
}

bool session_stop(struct session *session, JNIEnv *jni, const struct file_options *given)
{
    if (!session->start_ns)
        return true; /* with no sample yet, and no registry */
    if (!loop_stop(&session->loop))
        return fail("cannot stop: the JVM is exiting, which writes the profile");
    pthread_mutex_lock(&session->lock);
    prepare_flush(session, jni);
    const bool stopped =
        stop_sampling(session, session->jvmti) && session_write(session, jni, given, true);
    pthread_mutex_unlock(&session->lock);
    return stopped;
}

/* The loop is not waited for: it may be waiting for a collector that has stopped. */
void session_exit(struct session *session, JNIEnv *jni)
{
    if (!session->start_ns)
        return;
    pthread_mutex_lock(&session->lock);
    session->jvm_is_dying = true;
    prepare_flush(session, jni);
    if (session->sampler && session->options.live && !garbage_was_collected_for_exit()) {
        say("the JVM halted without a collection, so the last file counts garbage as live");
        session->profile.last_collection = UINT32_MAX;
    }
    stop_sampling(session, jni ? session->jvmti : NULL);
    session_write(session, jni, &as_at_the_start, true);
    pthread_mutex_unlock(&session->lock);
}

void session_destroy(struct session *session, JNIEnv *jni)
{
    /* If a thread has stalled, the session is not freed: that thread may still use it. */
    if (!session || !loop_stop(&session->loop) || !stop_sampling(session, session->jvmti))
        return;
    if (session->jvmti)
        (*session->jvmti)->DisposeEnvironment(session->jvmti);
    jvm_profile_clear(&session->profile);
    recorder_destroy(&session->recorder, jni);
    pthread_mutex_destroy(&session->lock);
    free(session);
}

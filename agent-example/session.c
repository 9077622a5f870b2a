#include "session.h"

#include "jvm.h"
#include "message.h"
#include "nanoseconds.h"
#include "output.h"
#include "walker.h"

#include <methodid/diagnostics.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DISCONNECT_MS 5000

/* The %n of the next file. It outlasts a session, so that the next overwrites nothing. */
static unsigned file_number;

static bool check(mid_status status, const char *action)
{
    return status == MID_OK || fail("cannot %s: %s", action, mid_status_text(status));
}

static bool check_files(const struct options *options)
{
    if (!output_check(options->file, file_number) ||
        (*options->report && !output_check(options->report, file_number)))
        return false;
    return !options->loop_ns || output_has_field(options->file, 'n') ||
           fail("loop= needs %%n in the file's name, or one file could replace another");
}

static bool open_registry(struct recorder *recorder, const struct options *options)
{
    const mid_registry_options registry = {
        .size = sizeof registry,
        .flags =
            (options->reclaim ? MID_RECLAIM : 0) | (options->provoke_stale ? MID_PROVOKE_STALE : 0),
        .held_bytes_limit = options->held_limit,
    };
    const mid_agent_options agent = {
        .size = sizeof agent,
        .name = "methodid-agent",
        .on_unload = mid_hold_if_captured,
    };
    return check(mid_registry_create(&registry, &recorder->registry), "create the registry") &&
           check(mid_agent_attach(recorder->registry, &agent, &recorder->agent), "attach to it");
}

static bool create_tables(struct session *session)
{
    const size_t capacity = session->options.memory_limit;
    return (table_create(&session->recorder.tables[0], capacity) &&
            table_create(&session->recorder.tables[1], capacity) &&
            profile_create(&session->profile, &session->recorder)) ||
           fail("cannot reserve memory for the samples: %s", strerror(errno));
}

static bool prepare_sampler(struct session *session, JavaVM *vm, jvmtiEventCallbacks *callbacks)
{
    static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, 0};
    if ((*vm)->GetEnv(vm, (void **)&session->jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return fail("this JVM has no JVMTI");
    jvmtiEnv *jvmti = session->jvmti;
    const struct sampler *sampler = session->options.alloc_bytes ? &alloc_sampler : &cpu_sampler;
    if (!sampler->prepare(jvmti, callbacks))
        return false;
    session->sampler = sampler;
    return jvm_check(jvmti, (*jvmti)->SetEventCallbacks(jvmti, callbacks, sizeof *callbacks),
                     "listen to the JVM") &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

struct session *session_create(JavaVM *vm, const struct options *options,
                               jvmtiEventCallbacks callbacks)
{
    if (!check_files(options))
        return NULL;
    struct session *session = calloc(1, sizeof *session);
    if (!session) {
        say("out of memory");
        return NULL;
    }
    session->vm = vm;
    session->options = *options;
    session->recorder.options = &session->options;
    pthread_mutex_init(&session->writing, NULL);
    if (create_tables(session) && open_registry(&session->recorder, options) &&
        prepare_sampler(session, vm, &callbacks))
        return session;
    session_destroy(session);
    return NULL;
}

static bool write_profile(struct session *session, const char *file)
{
    struct recorder *recorder = &session->recorder;
    struct profile *profile = &session->profile;
    const size_t sample_bytes =
        table_bytes(&recorder->tables[0]) + table_bytes(&recorder->tables[1]);
    struct output output;
    /* Flushed even if the file then fails, so that the registry need not hold the names. */
    if (!check(recorder_flush(recorder, profile_add, profile), "collect the samples"))
        return false;
    session->peak_table_bytes =
        sample_bytes + table_bytes(&profile->names) + table_bytes(&profile->stacks);
    if (!output_open(&output, file, file_number))
        return false;

    const char *extension = strrchr(file, '.');
    if (extension && strcasecmp(extension, ".html") == 0)
        profile_write_flamegraph(profile, output.stream);
    else
        profile_write_collapsed(profile, output.stream);
    if (!output_commit(&output))
        return false;
    file_number++;
    if (session->options.loop_ns)
        profile_clear(profile);
    return true;
}

bool session_dump(struct session *session, const char *file)
{
    pthread_mutex_lock(&session->writing);
    const bool written = write_profile(session, *file ? file : session->options.file);
    if (written && session->options.verbose)
        session_summarize(session);
    pthread_mutex_unlock(&session->writing);
    return written;
}

static void on_period(void *session)
{
    session_dump(session, "");
}

bool session_start(struct session *session, JNIEnv *jni)
{
    /* A command from jcmd can come just before VMInit. */
    if (session->start_ns || !session->sampler)
        return true;
    if (!walker_connect(&session->recorder, session->vm))
        return false;
    session->start_ns = now_ns();
    session->loop = (struct loop){
        .period_ns = session->options.loop_ns, .action = on_period, .context = session};
    recorder_open(&session->recorder);
    return session->sampler->start(session->jvmti, jni, &session->options) &&
           (!session->loop.period_ns || loop_start(&session->loop));
}

bool session_stop_sampling(struct session *session)
{
    loop_stop(&session->loop);
    if (!recorder_close())
        return fail("cannot stop: a thread is held up while it takes a sample");
    if (session->sampler)
        session->sampler->stop(session->jvmti);
    session->sampler = NULL;
    return true;
}

static void write_report(struct session *session)
{
    struct output output;
    if (!output_open(&output, session->options.report, file_number))
        return;
    if (check(mid_report_write(session->recorder.registry, MID_REPORT_JSON, output.stream),
              "write the report"))
        output_commit(&output);
    else
        output_discard(&output);
}

bool session_finish(struct session *session, const char *file)
{
    pthread_mutex_lock(&session->writing);
    /* Before the profile, whose flush releases the holds that the report is there to show. */
    if (*session->options.report)
        write_report(session);
    const bool written = write_profile(session, *file ? file : session->options.file);
    session_summarize(session);
    pthread_mutex_unlock(&session->writing);
    return written;
}

void session_destroy(struct session *session)
{
    /* What a stalled thread may still use is left to it. */
    if (!session || !session_stop_sampling(session))
        return;
    if (session->jvmti)
        (*session->jvmti)->DisposeEnvironment(session->jvmti);
    const struct recorder *recorder = &session->recorder;
    if (recorder->call_trace_events)
        (*recorder->call_trace_events)->DisposeEnvironment(recorder->call_trace_events);
    if (check(mid_hotspot_disconnect(recorder->hotspot, DISCONNECT_MS), "free the registry") &&
        check(mid_jvmti_disconnect(recorder->binding, DISCONNECT_MS), "free the registry"))
        mid_registry_destroy(recorder->registry);
    profile_destroy(&session->profile);
    table_destroy(&session->recorder.tables[0]);
    table_destroy(&session->recorder.tables[1]);
    pthread_mutex_destroy(&session->writing);
    free(session);
}

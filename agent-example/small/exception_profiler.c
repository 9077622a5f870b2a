/*
 * A JVMTI profiler that records where exceptions are thrown. The marked parts are all that it took
 * to adopt methodid; docs/own-table.md quotes them.
 */
#include <methodid/jvmti.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#define DEPTH 8
#define MOST_FRAMES 32768

struct buffer {
    atomic_size_t used;
    mid_id frames[MOST_FRAMES];
};

static struct buffer buffers[2];
static atomic_uint flushes;

static void store_sample(const mid_id *ids, jint count)
{
    struct buffer *buffer = &buffers[flushes % 2];
    size_t start = atomic_fetch_add(&buffer->used, count);
    for (jint i = 0; i < count && start + i < MOST_FRAMES; i++)
        buffer->frames[start + i] = ids[i];
}

static struct buffer *swap_buffers(void)
{
    return &buffers[flushes++ % 2];
}

static size_t frame_count(const struct buffer *buffer)
{
    return buffer->used < MOST_FRAMES ? buffer->used : MOST_FRAMES;
}

static void write_frame(FILE *out, const char *class_name, const char *name, mid_state state)
{
    if (state == MID_LIVE || state == MID_UNLOADED)
        fprintf(out, "%s.%s%s\n", class_name, name, state == MID_LIVE ? "" : " (unloaded)");
    else
        fputs("[unknown]\n", out);
}

/* methodid: begin */
static mid_registry *registry;
static mid_agent agent;
static mid_jvmti *binding;

static bool start(JavaVM *vm) /* in Agent_OnLoad or Agent_OnAttach */
{
    mid_registry_options options = {.size = sizeof options, .flags = MID_RECLAIM};
    mid_agent_options self = {sizeof self, "exceptions", mid_hold_if_captured, NULL};
    return mid_registry_create(&options, &registry) == MID_OK &&
           mid_agent_attach(registry, &self, &agent) == MID_OK &&
           mid_jvmti_connect(vm, registry, NULL, &binding) == MID_OK;
}

static void record(const jvmtiFrameInfo *frames, jint count) /* also in a signal handler */
{
    mid_id ids[DEPTH];
    mid_section section;
    if (mid_read_begin(registry, agent, &section) == MID_OK &&
        mid_capture(&section, &frames->method, count, sizeof *frames, ids) == MID_OK)
        store_sample(ids, count); /* inside the section */
    mid_read_end(&section);
}

static void flush(FILE *out) /* on one thread, while sampling goes on */
{
    mid_ticket ticket = 0;
    mid_ticket_take(registry, agent, &ticket);
    struct buffer *full = swap_buffers();
    while (mid_synchronize(registry, 1000) == MID_E_TIMEOUT)
        fputs("waiting for a sampler\n", stderr);
    for (size_t i = 0; i < frame_count(full); i++) {
        char names[4096];
        mid_method_info info; /* filled in whatever the status */
        mid_id id = full->frames[i];
        while (mid_resolve_copy(registry, id, names, sizeof names, &info, sizeof info) ==
               MID_E_BUSY)
            sched_yield(); /* every reader is in use, but only for a moment */
        write_frame(out, info.class_name, info.name, info.state);
    }
    full->used = 0;
    mid_ticket_release(registry, agent, ticket);
}
/* methodid: end */

static void JNICALL on_exception(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                                 jlocation location, jobject exception, jmethodID catcher,
                                 jlocation catch_location)
{
    (void)jni, (void)method, (void)location, (void)exception, (void)catcher, (void)catch_location;
    jvmtiFrameInfo frames[DEPTH];
    jint count;
    if ((*jvmti)->GetStackTrace(jvmti, thread, 0, DEPTH, frames, &count) == JVMTI_ERROR_NONE)
        record(frames, count);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    flush(stdout);
    mid_stats stats = {0};
    mid_registry_stats(registry, &stats, sizeof stats);
    printf("registry %p has %d agent\n", (void *)registry, (int)stats.agents);
    fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    jvmtiCapabilities capabilities = {.can_generate_exception_events = 1};
    jvmtiEventCallbacks callbacks = {.Exception = on_exception, .VMDeath = on_death};
    return !start(vm) || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_EXCEPTION, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}

/* The native half of programs/Probe.java. */
#include <methodid/jvmti.h>

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type Java_workloads_Probe_##name(JNIEnv *jni, jclass probe, ##__VA_ARGS__);          \
    type Java_workloads_Probe_##name(__attribute__((unused)) JNIEnv *jni,                          \
                                     __attribute__((unused)) jclass probe, ##__VA_ARGS__)

static JavaVM *real_vm;
static jvmtiEnv *host;
static _Atomic jlong last_freed_tag;
static mid_registry *registry;
static mid_agent agent;
static mid_jvmti *binding;

static _Thread_local enum {
    PASS,
    SUSPEND,
    FAIL,
    COLLECT_SLOWLY
} next_set_tag;
static _Thread_local bool suspend_in_next_stack_walk, fail_next_line_table;
static sem_t suspended, resumed;
static atomic_bool next_pause_is_long;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void suspend(void)
{
    sem_post(&suspended);
    sem_wait(&resumed);
}

static void JNICALL on_pause(jvmtiEnv *jvmti)
{
    (void)jvmti;
    if (atomic_exchange_explicit(&next_pause_is_long, false, memory_order_relaxed))
        usleep(1200 * 1000);
}

static void collect_slowly(void)
{
    usleep(50 * 1000); /* lets other threads run into whatever this one holds */
    atomic_store_explicit(&next_pause_is_long, true, memory_order_relaxed);
    require(!(*host)->SetEventNotificationMode(host, JVMTI_ENABLE,
                                               JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL) &&
            !(*host)->ForceGarbageCollection(host));
}

static jvmtiError JNICALL staged_set_tag(jvmtiEnv *jvmti, jobject object, jlong tag)
{
    const int step = next_set_tag;
    next_set_tag = PASS;
    if (step == SUSPEND)
        suspend();
    if (step == COLLECT_SLOWLY)
        collect_slowly();
    return step == FAIL ? JVMTI_ERROR_OUT_OF_MEMORY : (*host)->SetTag(jvmti, object, tag);
}

static jvmtiError JNICALL staged_get_stack_trace(jvmtiEnv *jvmti, jthread thread, jint start,
                                                 jint capacity, jvmtiFrameInfo *frames, jint *count)
{
    const jvmtiError error = (*host)->GetStackTrace(jvmti, thread, start, capacity, frames, count);
    if (suspend_in_next_stack_walk) {
        suspend_in_next_stack_walk = false;
        suspend();
    }
    return error;
}

static jvmtiError JNICALL staged_get_line_table(jvmtiEnv *jvmti, jmethodID method, jint *count,
                                                jvmtiLineNumberEntry **entries)
{
    if (!fail_next_line_table)
        return (*host)->GetLineNumberTable(jvmti, method, count, entries);
    fail_next_line_table = false;
    return JVMTI_ERROR_OUT_OF_MEMORY;
}

/* The binding gets a real jvmtiEnv, but for the calls above. */
static struct jvmtiInterface_1_ staged_functions;

static jint JNICALL staged_get_env(JavaVM *vm, void **env, jint version)
{
    (void)vm;
    const jint result = (*real_vm)->GetEnv(real_vm, env, version);
    if (result == JNI_OK && version == JVMTI_VERSION_1_2)
        *(jvmtiEnv *)*env = &staged_functions;
    return result;
}

static JavaVM staged_vm = &(const struct JNIInvokeInterface_){.GetEnv = staged_get_env};

static void JNICALL on_host_free(jvmtiEnv *jvmti, jlong tag)
{
    (void)jvmti;
    atomic_store_explicit(&last_freed_tag, tag, memory_order_relaxed);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)reserved;
    real_vm = vm;
    const jvmtiCapabilities wanted = {
        .can_tag_objects = 1,
        .can_generate_object_free_events = 1,
        .can_generate_garbage_collection_events = 1,
    };
    const jvmtiEventCallbacks callbacks = {.ObjectFree = on_host_free,
                                           .GarbageCollectionStart = on_pause};
    require(!(*vm)->GetEnv(vm, (void **)&host, JVMTI_VERSION_1_2) &&
            !(*host)->AddCapabilities(host, &wanted) &&
            !(*host)->SetEventCallbacks(host, &callbacks, sizeof callbacks) &&
            !(*host)->SetEventNotificationMode(host, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL));
    /* An older JVM's table is shorter than the header's, but has all up to GetObjectSize. */
    memcpy(&staged_functions, *host, offsetof(struct jvmtiInterface_1_, GetObjectSize));
    staged_functions.SetTag = staged_set_tag;
    staged_functions.GetStackTrace = staged_get_stack_trace;
    staged_functions.GetLineNumberTable = staged_get_line_table;
    sem_init(&suspended, 0, 0);
    sem_init(&resumed, 0, 0);
    return JNI_VERSION_1_6;
}

NATIVE(void, createRegistry)
{
    const mid_agent_options options = {.size = sizeof options, .name = "probe"};
    require(!mid_registry_create(NULL, &registry) && !mid_agent_attach(registry, &options, &agent));
}

NATIVE(void, destroyRegistry)
{
    require(!mid_registry_destroy(registry));
}

NATIVE(jstring, connect, jlong flags)
{
    const mid_jvmti_options options = {.size = sizeof options, .flags = (uint64_t)flags};
    mid_status status = mid_jvmti_connect(&staged_vm, registry, &options, &binding);
    return (*jni)->NewStringUTF(jni, mid_status_text(status));
}

NATIVE(jstring, disconnect, jint timeout_ms)
{
    mid_status status = mid_jvmti_disconnect(binding, (uint32_t)timeout_ms);
    return (*jni)->NewStringUTF(jni, mid_status_text(status));
}

NATIVE(jlong, idOf, jobject method)
{
    mid_id id = 0;
    mid_method_find(registry, (mid_handle)(*jni)->FromReflectedMethod(jni, method), &id);
    return (jlong)id;
}

NATIVE(jstring, describe, jlong id)
{
    static const char *const states[] = {"invalid", "live", "unloaded", "stale"};
    char symbols[1024], text[2048];
    mid_method_info info;
    mid_resolve_copy(registry, (mid_id)id, symbols, sizeof symbols, &info, sizeof info);
    snprintf(text, sizeof text, "%s %s %s %s %u %s %s %u", states[info.state], info.class_name,
             info.name, info.signature, info.modifiers, info.source_file, info.loader_name,
             mid_line_at(&info, 0));
    return (*jni)->NewStringUTF(jni, text);
}

NATIVE(jlong, loaderOf, jlong id)
{
    char symbols[1024];
    mid_method_info info;
    require(!mid_resolve_copy(registry, (mid_id)id, symbols, sizeof symbols, &info, sizeof info));
    return (jlong)info.loader;
}

NATIVE(jlong, loaderOfObject, jobject object)
{
    mid_loader loader;
    const mid_status status = mid_jvmti_loader_of(binding, object, &loader);
    return status == MID_OK ? (jlong)loader : (jlong)status;
}

NATIVE(jlong, liveCount)
{
    mid_stats stats;
    require(!mid_registry_stats(registry, &stats, sizeof stats));
    return (jlong)(stats.live_classes + stats.live_loaders);
}

NATIVE(jlong, captureMisses)
{
    mid_stats stats;
    require(!mid_registry_stats(registry, &stats, sizeof stats));
    return (jlong)stats.capture_misses;
}

NATIVE(jlong, failures)
{
    mid_jvmti_stats stats;
    require(!mid_jvmti_get_stats(binding, &stats, sizeof stats));
    return (jlong)stats.failures;
}

NATIVE(jlong, classesWithoutLines)
{
    mid_jvmti_stats stats;
    require(!mid_jvmti_get_stats(binding, &stats, sizeof stats));
    return (jlong)stats.classes_without_lines;
}

NATIVE(void, captureStack)
{
    enum {
        DEPTH = 64
    };
    jvmtiFrameInfo frames[DEPTH];
    mid_id ids[DEPTH];
    size_t count;
    mid_section section;
    require(!mid_jvmti_capture(binding, jni, agent, DEPTH, frames, ids, &count, &section));
    mid_read_end(&section);
}

NATIVE(jlong, captureCaller)
{
    jvmtiFrameInfo frames[2];
    mid_id ids[2];
    size_t count;
    mid_section section;
    if (mid_jvmti_capture(binding, jni, agent, 2, frames, ids, &count, &section) != MID_OK)
        return 0;
    mid_method_info info;
    require(count == 2 && mid_resolve(&section, ids[1], &info, sizeof info) == MID_OK);
    mid_read_end(&section);
    return (jlong)ids[1];
}

NATIVE(void, setHostTag, jobject object, jlong tag)
{
    require(!(*host)->SetTag(host, object, tag));
}

NATIVE(jlong, hostTag, jobject object)
{
    jlong tag;
    require(!(*host)->GetTag(host, object, &tag));
    return tag;
}

NATIVE(jlong, lastFreedHostTag)
{
    return atomic_load_explicit(&last_freed_tag, memory_order_relaxed);
}

NATIVE(void, suspendInNextSetTag)
{
    next_set_tag = SUSPEND;
}

NATIVE(void, awaitSuspension)
{
    sem_wait(&suspended);
}

NATIVE(void, resume)
{
    sem_post(&resumed);
}

NATIVE(void, failNextSetTag)
{
    next_set_tag = FAIL;
}

NATIVE(void, collectSlowlyInNextSetTag)
{
    next_set_tag = COLLECT_SLOWLY;
}

NATIVE(void, suspendInNextStackWalk)
{
    suspend_in_next_stack_walk = true;
}

NATIVE(void, failNextLineTable)
{
    fail_next_line_table = true;
}

NATIVE(void, retransformNatively, jclass first, jclass second)
{
    require(!(*host)->AddCapabilities(host, &(jvmtiCapabilities){.can_retransform_classes = 1}) &&
            !(*host)->RetransformClasses(host, 2, (jclass[]){first, second}));
}

#define EXPECT(status, call)                                                                       \
    if ((call) != (status))                                                                        \
    return (*jni)->NewStringUTF(jni, #call)

NATIVE(jstring, firstAcceptedBadCall)
{
    const mid_jvmti_options unsized = {0}, unknown = {.size = sizeof unknown, .flags = 1u << 20};
    struct {
        mid_jvmti_options known;
        uint64_t later;
    } grown = {{.size = sizeof grown}, 1};
    mid_jvmti_stats stats;
    mid_section section;
    EXPECT(MID_E_ARGUMENT, mid_jvmti_connect(NULL, registry, NULL, &binding));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_connect(real_vm, NULL, NULL, &binding));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_connect(real_vm, registry, NULL, NULL));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_connect(real_vm, registry, &unsized, &binding));
    EXPECT(MID_E_UNSUPPORTED, mid_jvmti_connect(real_vm, registry, &unknown, &binding));
    EXPECT(MID_E_UNSUPPORTED, mid_jvmti_connect(real_vm, registry, &grown.known, &binding));
    grown.later = 0;
    EXPECT(MID_OK, mid_jvmti_connect(real_vm, registry, &grown.known, &binding));
    EXPECT(MID_E_BUSY, mid_jvmti_connect(real_vm, registry, NULL, &binding));
    EXPECT(MID_E_BUSY, mid_registry_destroy(registry));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_get_stats(binding, &stats, 8));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_loader_of(binding, NULL, NULL));
    EXPECT(MID_E_ARGUMENT, mid_jvmti_capture(binding, jni, agent, 1, NULL, NULL, NULL, &section));
    EXPECT(MID_OK, mid_jvmti_disconnect(binding, 60000));
    EXPECT(MID_OK, mid_jvmti_disconnect(binding, 0));
    EXPECT(MID_E_DETACHED, mid_jvmti_loader_of(binding, NULL, &(mid_loader){0}));
    return (*jni)->NewStringUTF(jni, "");
}

/* Connecting, and the calls that are made wrongly on purpose. */
#include "hotspot_probe.h"

#include <methodid/jvmti.h>

#include <pthread.h>
#include <stdio.h>

JavaVM *real_vm;
jvmtiEnv *host;
mid_registry *registry;
mid_agent agent;
mid_hotspot *_Atomic binding;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)reserved;
    real_vm = vm;
    const jvmtiCapabilities wanted = {.can_get_line_numbers = 1, .can_get_source_file_name = 1};
    const mid_agent_options options = {.size = sizeof options, .name = "probe"};
    require(!(*vm)->GetEnv(vm, (void **)&host, JVMTI_VERSION_1_2) &&
            !(*host)->AddCapabilities(host, &wanted) && !mid_registry_create(NULL, &registry) &&
            !mid_agent_attach(registry, &options, &agent));
    return JNI_VERSION_1_6;
}

NATIVE(jstring, connect, jlong flags)
{
    const mid_hotspot_options options = {.size = sizeof options, .flags = (uint64_t)flags};
    const char *reason = "";
    mid_hotspot *connected;
    mid_status status = mid_hotspot_connect(staged_vm(), registry, flags < 0 ? NULL : &options,
                                            &connected, &reason);
    if (status == MID_OK)
        binding = connected;
    char text[256];
    snprintf(text, sizeof text, "%d %s", status, reason);
    return (*jni)->NewStringUTF(jni, text);
}

NATIVE(jint, disconnect, jint timeout_ms)
{
    return mid_hotspot_disconnect(binding, (uint32_t)timeout_ms);
}

NATIVE(jint, disconnectInSection)
{
    mid_section section;
    begin_section(&section);
    mid_status status = mid_hotspot_disconnect(binding, 1);
    mid_read_end(&section);
    return status;
}

NATIVE(jboolean, jvmtiBindingWorks)
{
    mid_jvmti *other;
    return !mid_jvmti_connect(real_vm, registry, NULL, &other) &&
           !mid_jvmti_disconnect(other, 60000);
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

NATIVE(jlong, counter, jint index)
{
    union {
        mid_hotspot_stats stats;
        jlong counters[sizeof(mid_hotspot_stats) / sizeof(jlong)];
    } read;
    require(!mid_hotspot_get_stats(binding, &read.stats, sizeof read.stats));
    return read.counters[index];
}

NATIVE(jobject, trustedLookup, jclass lookup)
{
    jfieldID field = (*jni)->GetStaticFieldID(jni, lookup, "IMPL_LOOKUP",
                                              "Ljava/lang/invoke/MethodHandles$Lookup;");
    return (*jni)->GetStaticObjectField(jni, lookup, field);
}

#define EXPECT(status, call)                                                                       \
    if ((call) != (status))                                                                        \
    return #call

static void *connect_here(void *status)
{
    mid_hotspot *unused;
    *(mid_status *)status = mid_hotspot_connect(real_vm, registry, NULL, &unused, NULL);
    return NULL;
}

static mid_status connect_outside_the_jvm(void)
{
    pthread_t thread;
    mid_status status;
    require(!pthread_create(&thread, NULL, connect_here, &status) && !pthread_join(thread, NULL));
    return status;
}

static const char *bad_connect(mid_hotspot **ours)
{
    const mid_hotspot_options unsized = {0}, unknown = {.size = sizeof unknown, .flags = 1u << 20};
    struct {
        mid_hotspot_options known;
        uint64_t later;
    } grown = {{.size = sizeof grown, .flags = MID_HOTSPOT_HANDLE_FAULTS}, 1};
    const char *reason = NULL;
    EXPECT(MID_E_ARGUMENT, mid_hotspot_connect(NULL, registry, NULL, ours, &reason));
    EXPECT(true, reason && *reason);
    EXPECT(MID_E_ARGUMENT, mid_hotspot_connect(real_vm, NULL, NULL, ours, NULL));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_connect(real_vm, registry, NULL, NULL, NULL));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_connect(real_vm, registry, &unsized, ours, NULL));
    EXPECT(MID_E_UNSUPPORTED, mid_hotspot_connect(real_vm, registry, &unknown, ours, NULL));
    EXPECT(MID_E_UNSUPPORTED, mid_hotspot_connect(real_vm, registry, &grown.known, ours, NULL));
    EXPECT(MID_E_RUNTIME, connect_outside_the_jvm());
    grown.later = 0;
    EXPECT(MID_OK, mid_hotspot_connect(real_vm, registry, &grown.known, ours, NULL));
    EXPECT(MID_E_BUSY, mid_hotspot_connect(real_vm, registry, NULL, ours, NULL));
    EXPECT(MID_E_BUSY, mid_jvmti_connect(real_vm, registry, NULL, &(mid_jvmti *){NULL}));
    EXPECT(MID_E_BUSY, mid_registry_destroy(registry));
    mid_hotspot_stats stats;
    EXPECT(MID_E_ARGUMENT, mid_hotspot_get_stats(*ours, &stats, 8));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_get_stats(*ours, NULL, sizeof stats));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_get_stats(NULL, &stats, sizeof stats));
    EXPECT(MID_OK, mid_hotspot_disconnect(NULL, 0));
    return NULL;
}

/* -1 if a failure leaves a count. */
static int sample_into(mid_hotspot *ours, const mid_section *section, mid_id *ids, size_t capacity)
{
    mid_hotspot_stack stack = {.size = sizeof stack, .capacity = capacity, .ids = ids, .count = 1};
    mid_status status = mid_hotspot_sample(ours, section, NULL, &stack);
    return status != MID_OK && stack.count != 0 ? -1 : (int)status;
}

static const char *bad_sample(mid_hotspot *ours, mid_section *section)
{
    const size_t too_many = (size_t)MID_MAX_BATCH + 1;
    mid_id id = 0;
    EXPECT(MID_E_ARGUMENT, mid_hotspot_sample(ours, section, NULL, NULL));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_sample(ours, section, NULL, &(mid_hotspot_stack){0}));
    EXPECT(MID_E_ARGUMENT, sample_into(NULL, section, &id, 1));
    EXPECT(MID_E_ARGUMENT, sample_into(ours, NULL, &id, 1));
    EXPECT(MID_E_ARGUMENT, sample_into(ours, &(mid_section){0}, &id, 1));
    EXPECT(MID_E_ARGUMENT, sample_into(ours, section, NULL, 1));
    EXPECT(MID_E_ARGUMENT, sample_into(ours, section, &id, 0));
    EXPECT(MID_E_LIMIT, sample_into(ours, section, &id, too_many));
    EXPECT(MID_OK, sample_into(ours, section, &id, 1));

    const mid_frames frames = {.size = sizeof frames, &id, 1, 8};
    EXPECT(MID_E_ARGUMENT, mid_hotspot_capture(NULL, section, &frames));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_capture(ours, NULL, &frames));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_capture(ours, section, NULL));
    EXPECT(MID_OK, mid_hotspot_capture(ours, section, &(mid_frames){.size = sizeof frames}));

    mid_registry *other;
    mid_agent others_agent;
    mid_section others;
    require(!mid_registry_create(NULL, &other) &&
            !mid_agent_attach(other, &(mid_agent_options){.size = sizeof(mid_agent_options)},
                              &others_agent) &&
            !mid_read_begin(other, others_agent, &others));
    EXPECT(MID_E_ARGUMENT, sample_into(ours, &others, &id, 1));
    EXPECT(MID_E_ARGUMENT, mid_hotspot_capture(ours, &others, &frames));
    mid_read_end(&others);
    EXPECT(MID_OK, mid_registry_destroy(other));

    mid_registry *shared_registry;
    mid_hotspot *shared;
    const mid_hotspot_options later = {sizeof later, 1 << 20};
    EXPECT(MID_E_ARGUMENT, mid_hotspot_share(real_vm, NULL, NULL, &shared, NULL));
    EXPECT(MID_E_UNSUPPORTED, mid_hotspot_share(real_vm, &later, &shared_registry, &shared, NULL));
    EXPECT(MID_OK, mid_hotspot_share(real_vm, NULL, &shared_registry, &shared, NULL));
    EXPECT(MID_E_BUSY, mid_hotspot_disconnect(shared, 60000));
    EXPECT(MID_OK, mid_registry_release(shared_registry, 60000));

    EXPECT(MID_OK, mid_agent_detach(registry, agent));
    EXPECT(MID_E_DETACHED, sample_into(ours, section, &id, 1));
    EXPECT(MID_E_DETACHED, mid_hotspot_capture(ours, section, &frames));
    EXPECT(0, mid_hotspot_id_of(ours, registry, agent, &id));
    EXPECT(0, mid_hotspot_id_of(NULL, NULL, agent, &id));
    mid_read_end(section);
    EXPECT(MID_OK, mid_hotspot_disconnect(ours, 60000));
    EXPECT(MID_OK, mid_registry_destroy(registry));
    EXPECT(MID_OK, mid_hotspot_disconnect(ours, 0));
    return "";
}

NATIVE(jstring, firstAcceptedBadCall)
{
    mid_hotspot *ours;
    const char *call = bad_connect(&ours);
    if (!call) {
        mid_section section;
        begin_section(&section);
        call = bad_sample(ours, &section);
    }
    return (*jni)->NewStringUTF(jni, call);
}

#include "jvm/profiler/parts.h"

#include "jvm/profiler/walk.h"

/* An old binding refuses the unknown field. A new one gets as far as the missing arrays. */
static bool refuses_kinds(mid_hotspot *binding)
{
    uint8_t kind;
    mid_hotspot_stack stack = {.size = sizeof stack, .kinds = &kind};
    return mid_hotspot_sample(binding, NULL, NULL, &stack) == MID_E_UNSUPPORTED;
}

static mid_status connect_hotspot(mid_jvm *jvm, const char **reason)
{
    const mid_hotspot_options options = {
        .size = sizeof options,
        .flags = (jvm->flags & MID_JVM_NO_LINES ? 0 : MID_HOTSPOT_LINES) |
                 (jvm->flags & MID_JVM_NO_SIGNALS ? MID_HOTSPOT_NO_SIGNALS : 0),
    };
    const mid_status status =
        jvm->is_shared
            ? mid_hotspot_share(jvm->vm, NULL, &jvm->registry, &jvm->hotspot, reason)
            : mid_hotspot_connect(jvm->vm, jvm->registry, &options, &jvm->hotspot, reason);
    jvm->binding_is_old = status == MID_OK && refuses_kinds(jvm->hotspot);
    if (jvm->binding_is_old && jvm->flags & MID_JVM_KINDS)
        *reason = "another agent has made the shared binding with a methodid older than 0.5, which "
                  "gives no kinds of frames";
    return status;
}

static mid_status connect_jvmti(mid_jvm *jvm, JNIEnv *jni, const char **reason)
{
    const bool takes_signals = !(jvm->flags & MID_JVM_NO_SIGNALS);
    const char *complaint =
        takes_signals ? midp_call_trace_start(jvm->environment, jni, &jvm->call_trace) : NULL;
    const mid_jvmti_options options = {
        .size = sizeof options,
        .flags = (jvm->flags & MID_JVM_NO_LINES ? 0 : MID_JVMTI_LINES) |
                 (takes_signals ? 0 : MID_JVMTI_LAZY),
    };
    mid_status status = MID_E_UNSUPPORTED;
    if (!complaint)
        status = jvm->is_shared ? mid_jvmti_share(jvm->vm, NULL, &jvm->registry, &jvm->jvmti)
                                : mid_jvmti_connect(jvm->vm, jvm->registry, &options, &jvm->jvmti);
    if (status != MID_OK)
        *reason = complaint;
    return status;
}

static mid_status connect(mid_jvm *jvm, JNIEnv *jni, const char **reason)
{
    mid_status status =
        jvm->is_shared ? MID_OK : mid_registry_create(&jvm->own_registry, &jvm->registry);
    if (status != MID_OK)
        return status;
    if (!(jvm->flags & MID_JVM_ONLY_JVMTI)) {
        status = connect_hotspot(jvm, reason);
        if (status == MID_OK || jvm->flags & MID_JVM_ONLY_HOTSPOT)
            return status;
    }
    return connect_jvmti(jvm, jni, reason);
}

static mid_status create_table_and_sampler(mid_jvm *jvm)
{
    const mid_samples_options table = {
        .size = sizeof table,
        .name = jvm->name,
        .flags = jvm->flags & MID_JVM_RETAIN ? MID_SAMPLES_RETAIN : 0,
        .byte_limit = jvm->byte_limit,
    };
    const mid_sampler_options sampler = {.size = sizeof sampler,
                                         .scratch_bytes = midp_walk_scratch_bytes(jvm->max_depth)};
    const mid_status status = mid_samples_create(jvm->registry, &table, &jvm->samples);
    jvm->agent = mid_samples_agent(jvm->samples);
    return status != MID_OK || jvm->flags & MID_JVM_NO_SIGNALS
               ? status
               : mid_sampler_create(&sampler, &jvm->sampler);
}

mid_status midp_parts_set_up(mid_jvm *jvm, JNIEnv *jni, const char **reason)
{
    mid_status status = connect(jvm, jni, reason);
    if (status == MID_OK && (status = create_table_and_sampler(jvm)) != MID_OK)
        *reason = status == MID_E_LIMIT ? "the registry has no room for another agent" : NULL;
    return status;
}

static mid_status disconnect(mid_jvm *jvm, uint32_t timeout_ms)
{
    if (jvm->is_shared)
        return mid_registry_release(jvm->registry, timeout_ms);
    const mid_status status = jvm->hotspot ? mid_hotspot_disconnect(jvm->hotspot, timeout_ms)
                                           : mid_jvmti_disconnect(jvm->jvmti, timeout_ms);
    return status == MID_OK ? mid_registry_destroy(jvm->registry) : status;
}

mid_status midp_parts_take_down(mid_jvm *jvm, uint32_t timeout_ms)
{
    mid_sampler_destroy(jvm->sampler);
    jvm->sampler = NULL;
    mid_status status = mid_samples_destroy(jvm->samples);
    if (status != MID_OK)
        return status;
    jvm->samples = NULL;
    status = disconnect(jvm, timeout_ms);
    if (status == MID_OK)
        jvm->registry = NULL;
    return status;
}

/* The front door's life: its options, the open, the wait for VMInit, and the close. */
#include "base/loaded.h"
#include "base/sized.h"
#include "jvm/common/environment.h"
#include "jvm/profiler/debug_info.h"
#include "jvm/profiler/parts.h"

#include <stdlib.h>

#define DEFAULT_DEPTH 2048
#define BINDING_FLAGS (MID_JVM_ONLY_HOTSPOT | MID_JVM_ONLY_JVMTI)
#define KNOWN_FLAGS                                                                                \
    (MID_JVM_NO_LINES | MID_JVM_NO_SIGNALS | MID_JVM_RETAIN | MID_JVM_KINDS | BINDING_FLAGS)

static mid_status refuse(mid_status status, const char *cause, const char **reason)
{
    *reason = cause;
    return status;
}

static mid_status check_options(const mid_jvm_options *options, const char **reason)
{
    char name[sizeof "int"];
    if (options->flags & ~(uint64_t)KNOWN_FLAGS ||
        mid_jvmti_type_name("I", options->name_flags, name, sizeof name) != MID_OK)
        return refuse(MID_E_UNSUPPORTED, "a flag is unknown to this version", reason);
    if ((options->flags & BINDING_FLAGS) == BINDING_FLAGS)
        return refuse(MID_E_ARGUMENT, "the flags ask for only HotSpot, and only JVMTI", reason);
    if (options->max_depth > MID_MAX_SAMPLE_DEPTH)
        return refuse(MID_E_LIMIT, "max_depth is over MID_MAX_SAMPLE_DEPTH", reason);
    if (options->byte_limit > MID_MAX_SAMPLES_BYTES)
        return refuse(MID_E_LIMIT, "byte_limit is over MID_MAX_SAMPLES_BYTES", reason);
    if (options->name && strlen(options->name) > MID_MAX_AGENT_NAME_BYTES)
        return refuse(MID_E_LIMIT, "the name is over MID_MAX_AGENT_NAME_BYTES", reason);
    return MID_OK;
}

static mid_status read_own_registry(const mid_registry_options *given, mid_registry_options *ours,
                                    const char **reason)
{
    const mid_status status = SIZED_READ(mid_registry_options, ours, given, given->size);
    if (status != MID_OK)
        return refuse(status, "own_registry has a wrong size, or an unknown field", reason);
    ours->size = sizeof *ours;
    ours->flags |= MID_TAGGED_IDS;
    return ours->flags & MID_HOST_COLLECTS
               ? refuse(MID_E_ARGUMENT, "own_registry cannot have MID_HOST_COLLECTS", reason)
               : MID_OK;
}

/* All is copied, since the connect may come long after the open. */
static mid_status read_options(const mid_jvm_options *given, mid_jvm *jvm, const char **reason)
{
    mid_jvm_options options = {.size = sizeof options};
    mid_status status = given ? SIZED_READ(mid_jvm_options, &options, given, given->size) : MID_OK;
    if (status != MID_OK)
        return refuse(status, "the options have a wrong size, or an unknown field", reason);
    if ((status = check_options(&options, reason)) != MID_OK)
        return status;
    const char *name = options.name ? options.name : "profiler";
    memcpy(jvm->name, name, strlen(name) + 1);
    jvm->flags = options.flags;
    jvm->name_flags = options.name_flags;
    jvm->max_depth = options.max_depth ? options.max_depth : DEFAULT_DEPTH;
    jvm->byte_limit = options.byte_limit;
    jvm->is_shared = !options.own_registry;
    return jvm->is_shared ? MID_OK
                          : read_own_registry(options.own_registry, &jvm->own_registry, reason);
}

static mid_status finish_connecting(mid_jvm *jvm, JNIEnv *jni, const char **reason)
{
    const mid_status status = midp_parts_set_up(jvm, jni, reason);
    if (status != MID_OK) {
        /* No time limit: the caller may have no mid_jvm with which to try again. */
        midp_parts_take_down(jvm, UINT32_MAX);
        *reason = *reason ? *reason : mid_status_text(status);
    }
    atomic_store_explicit(&jvm->reason, *reason, memory_order_relaxed);
    atomic_store_explicit(&jvm->state, status, memory_order_release);
    return status;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)thread;
    mid_jvm *jvm = NULL;
    const char *reason = NULL;
    (*jvmti)->GetEnvironmentLocalStorage(jvmti, (void **)&jvm);
    if (jvm && users_enter(&jvm->users)) {
        /* The HotSpot layer has turned DebugNonSafepoints on, but the fallback needs the event. */
        if (finish_connecting(jvm, jni, &reason) != MID_OK || jvm->hotspot)
            midp_debug_info_end_request(jvmti);
        users_leave(&jvm->users);
    }
}

static mid_status await_vm_init(mid_jvm *jvm)
{
    jvmtiEnv *jvmti = jvm->environment;
    const jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init};
    jvmtiError error = (*jvmti)->SetEnvironmentLocalStorage(jvmti, jvm);
    if (!error)
        error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    if (!error)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    /* For the JDK's methods that are compiled before VMInit. A refusal costs only precision. */
    if (!error && !(jvm->flags & MID_JVM_NO_SIGNALS))
        midp_debug_info_request(jvmti, callbacks);
    return status_of(error);
}

static mid_status start(mid_jvm *jvm, const char **reason)
{
    static const char wrong_place[] = "call it in Agent_OnLoad, or on a JVM thread from VMInit on";
    jvmtiPhase phase = JVMTI_PHASE_DEAD;
    JNIEnv *jni;
    if (!open_environment(jvm->vm, &jvm->environment))
        return refuse(MID_E_RUNTIME, wrong_place, reason);
    (*jvm->environment)->GetPhase(jvm->environment, &phase);
    if (phase == JVMTI_PHASE_ONLOAD)
        return await_vm_init(jvm);
    if (phase != JVMTI_PHASE_LIVE ||
        (*jvm->vm)->GetEnv(jvm->vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return refuse(MID_E_RUNTIME, wrong_place, reason);
    return finish_connecting(jvm, jni, reason);
}

static void dispose_environment(mid_jvm *jvm)
{
    if (jvm->environment)
        (*jvm->environment)->DisposeEnvironment(jvm->environment);
    jvm->environment = NULL;
}

static mid_status open_jvm(JavaVM *vm, const mid_jvm_options *options, mid_jvm **jvm,
                           const char **reason)
{
    mid_jvm *opened = aligned_alloc(_Alignof(mid_jvm), sizeof *opened);
    if (!opened)
        return MID_E_NO_MEMORY;
    *opened = (mid_jvm){.state = MID_E_PENDING, .vm = vm};
    mid_status status = read_options(options, opened, reason);
    if (status == MID_OK) {
        /* The JVM unloads an agent whose attach fails, and an event may still be on its way. */
        keep_loaded((const void *)on_vm_init);
        status = start(opened, reason);
    }
    if (status == MID_OK) {
        *jvm = opened;
    } else {
        dispose_environment(opened);
        free(opened);
    }
    return status;
}

mid_status mid_jvm_open(JavaVM *vm, const mid_jvm_options *options, mid_jvm **jvm,
                        const char **reason)
{
    DEFER_CANCELLATION;
    const char *cause = NULL;
    if (jvm)
        *jvm = NULL;
    const mid_status status = vm && jvm ? open_jvm(vm, options, jvm, &cause) : MID_E_ARGUMENT;
    if (reason)
        *reason = cause || status == MID_OK ? cause : mid_status_text(status);
    return status;
}

mid_status mid_jvm_close(mid_jvm *jvm, uint32_t timeout_ms)
{
    if (!jvm)
        return MID_OK;
    DEFER_CANCELLATION;
    mid_status status = turn_check(&jvm->turn);
    if (status == MID_OK)
        status = users_close(&jvm->users, timeout_ms) ? midp_parts_take_down(jvm, timeout_ms)
                                                      : MID_E_TIMEOUT;
    if (status == MID_OK)
        dispose_environment(jvm);
    return status;
}

/* A binding's life: connecting and disconnecting. */
#include "jvm/jvmti/binding.h"

#include "base/cancel.h"
#include "base/sized.h"
#include "binding/sharing.h"

#include <stdlib.h>

#define KNOWN_FLAGS (MID_JVMTI_LINES | MID_JVMTI_LAZY | MID_JVMTI_NO_SYMBOLS)

const struct jvmti_calls midp_jvmti_calls = {{MAKER_MAGIC, sizeof midp_jvmti_calls},
                                             JVMTI_CALLS(DEFINE_CALL)};

static mid_status read_options(const mid_jvmti_options *given, mid_jvmti_options *options)
{
    *options = (mid_jvmti_options){.size = sizeof *options};
    mid_status status = given ? SIZED_READ(mid_jvmti_options, options, given, given->size) : MID_OK;
    if (status != MID_OK)
        return status;
    return options->flags & ~(uint64_t)KNOWN_FLAGS ? MID_E_UNSUPPORTED : MID_OK;
}

static mid_status make_marks_environment(mid_jvmti *binding, JavaVM *vm)
{
    jvmtiEnv *marks;
    if ((*vm)->GetEnv(vm, (void **)&marks, JVMTI_VERSION_1_2) != JNI_OK)
        return MID_E_RUNTIME;
    binding->marks = marks;
    return status_of((*marks)->AddCapabilities(marks, &(jvmtiCapabilities){.can_tag_objects = 1}));
}

static mid_status start(mid_jvmti *binding, JavaVM *vm)
{
    jvmtiPhase phase;
    mid_status status = status_of((*binding->jvmti)->GetPhase(binding->jvmti, &phase));
    if (status == MID_OK && binding->flags & MID_JVMTI_LINES)
        status = make_marks_environment(binding, vm);
    if (status != MID_OK)
        return status;
    JNIEnv *jni = NULL;
    if (phase != JVMTI_PHASE_ONLOAD && (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return MID_E_RUNTIME;

    const char *name = binding->flags & MID_JVMTI_NO_SYMBOLS ? NULL : "bootstrap";
    status = mid_loader_register(binding->registry, name, &binding->bootstrap_loader);
    return status == MID_OK ? midp_jvmti_listen(binding, jni) : status;
}

mid_status mid_jvmti_connect(JavaVM *vm, mid_registry *registry, const mid_jvmti_options *options,
                             mid_jvmti **binding)
{
    if (!vm || !registry || !binding)
        return MID_E_ARGUMENT;
    mid_jvmti_options ours;
    mid_status status = read_options(options, &ours);
    if (status != MID_OK)
        return status;

    DEFER_CANCELLATION;
    mid_jvmti *created = malloc(sizeof *created);
    if (!created)
        return MID_E_NO_MEMORY;
    *created = (mid_jvmti){
        .header.maker = &midp_jvmti_calls.maker,
        .registry = registry,
        .flags = ours.flags,
        .records_lock = PTHREAD_MUTEX_INITIALIZER,
        .records = CDS_LIST_HEAD_INIT(created->records),
        .claims_lock = PTHREAD_MUTEX_INITIALIZER,
        .claims = CDS_LIST_HEAD_INIT(created->claims),
        .lines_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    status = mid_registry_claim(registry);
    if (status == MID_OK && !open_environment(vm, &created->jvmti)) {
        mid_registry_unclaim(registry);
        status = MID_E_RUNTIME;
    }
    if (status != MID_OK) {
        free(created);
        return status;
    }

    status = start(created, vm);
    if (status == MID_OK)
        *binding = created;
    else /* No time limit: the caller will have no binding with which to try again. */
        mid_jvmti_disconnect(created, UINT32_MAX);
    return status;
}

mid_status mid_jvmti_disconnect(mid_jvmti *binding, uint32_t timeout_ms)
{
    PASS_ON(binding, mid_jvmti_disconnect, binding, timeout_ms);
    if (!binding || !binding->registry)
        return MID_OK;
    if (is_published(binding))
        return MID_E_BUSY;
    DEFER_CANCELLATION;
    if (!users_close(&binding->users, timeout_ms))
        return MID_E_TIMEOUT;
    close_environment(binding->jvmti);
    if (binding->marks)
        (*binding->marks)->DisposeEnvironment(binding->marks);
    midp_jvmti_unload_all(binding);
    mid_registry_unclaim(binding->registry);
    binding->registry = NULL;
    return MID_OK;
}

mid_status mid_jvmti_get_stats(const mid_jvmti *binding, mid_jvmti_stats *stats, size_t stats_size)
{
    PASS_ON(binding, mid_jvmti_get_stats, binding, stats, stats_size);
    if (!binding || !stats || !IS_SIZE_OF(mid_jvmti_stats, stats_size))
        return MID_E_ARGUMENT;
    const mid_jvmti_stats ours = {
        .registered_classes = read_counter(&binding->registered_classes),
        .unloaded_classes = read_counter(&binding->unloaded_classes),
        .registered_loaders = read_counter(&binding->registered_loaders),
        .unloaded_loaders = read_counter(&binding->unloaded_loaders),
        .redefinitions = read_counter(&binding->redefinitions),
        .failures = read_counter(&binding->failures),
        .classes_without_lines = read_counter(&binding->classes_without_lines),
    };
    sized_copy(stats, stats_size, &ours, sizeof ours);
    return MID_OK;
}

static mid_status disconnect_shared(void *binding, uint32_t timeout_ms)
{
    atomic_store_explicit(&header_of(binding)->is_published, false, memory_order_relaxed);
    return mid_jvmti_disconnect(binding, timeout_ms);
}

static mid_status connect_shared(void *vm, mid_registry *registry, void **binding)
{
    const mid_jvmti_options options = {sizeof options, MID_JVMTI_LINES};
    mid_jvmti *connected = NULL;
    const mid_status status = mid_jvmti_connect(vm, registry, &options, &connected);
    *binding = connected;
    return status;
}

mid_status mid_jvmti_share(JavaVM *vm, const mid_jvmti_options *options, mid_registry **registry,
                           mid_jvmti **binding)
{
    mid_jvmti_options ours;
    const struct sharing sharing = {"methodid/jvmti", connect_shared, disconnect_shared, vm};
    void *shared;
    mid_status status = vm && registry && binding ? read_options(options, &ours) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = share_binding(&sharing, registry, &shared);
    if (status == MID_OK)
        *binding = shared;
    return status;
}

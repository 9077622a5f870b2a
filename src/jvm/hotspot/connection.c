/* A binding's life: connecting and disconnecting. */
#include "base/cancel.h"
#include "base/region.h"
#include "base/sized.h"
#include "binding/sharing.h"
#include "jvm/hotspot/binding.h"
#include "jvm/hotspot/faults.h"
#include "jvm/hotspot/vm_flags.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KNOWN_FLAGS                                                                                \
    (MID_HOTSPOT_LINES | MID_HOTSPOT_PRECISE_JIT | MID_HOTSPOT_HANDLE_FAULTS |                     \
     MID_HOTSPOT_NO_SIGNALS)

/* A deep stack of new methods, and some to spare. */
#define RESERVED_METHODS 2560
#define RESERVED_BYTES ((size_t)RESERVED_METHODS * 256)

#define MEMO_MAPPING_BYTES (2 * HUGE_PAGE) /* so that it holds an aligned one */

const struct hotspot_calls midp_hotspot_calls = {{MAKER_MAGIC, sizeof midp_hotspot_calls},
                                                 HOTSPOT_CALLS(DEFINE_CALL)};

static mid_status read_options(const mid_hotspot_options *given, mid_hotspot_options *options)
{
    *options = (mid_hotspot_options){.size = sizeof *options};
    mid_status status =
        given ? SIZED_READ(mid_hotspot_options, options, given, given->size) : MID_OK;
    return status == MID_OK && options->flags & ~(uint64_t)KNOWN_FLAGS ? MID_E_UNSUPPORTED : status;
}

static const char *handle_faults(const struct layout *layout)
{
    const bool has_libjsig = dlsym(RTLD_DEFAULT, "JVM_get_signal_action");
    if (midp_vm_flag_is_on(layout, "CheckJNICalls") && !has_libjsig)
        return "-Xcheck:jni would warn on stdout of our handler of faults, unless libjsig is "
               "preloaded";
    return midp_hotspot_chain_fault_handler() ? NULL
                                              : "the JVM has no handler of faults to go before";
}

/* NULL, or why this JVM cannot be served. Leaves the registry alone. */
static const char *examine(mid_hotspot *binding, JNIEnv *jni)
{
    struct connection *connection = binding->connection;
    const char *complaint = midp_hotspot_survey(binding->jvmti, jni, &connection->jvm);
    if (!complaint)
        complaint = handle_faults(&connection->jvm.layout);
    if (!complaint && !midp_mirrors_open(jni, &connection->jvm.layout, &connection->mirrors))
        complaint = "the JVM's classes cannot be read through Unsafe.getLong";
    return complaint ? complaint : midp_hotspot_check_self(binding, jni);
}

/* In one huge page if the kernel agrees, or each memo that a sample reads would miss the TLB. */
static void map_memos(struct connection *connection)
{
    _Static_assert(sizeof *connection->memos <= HUGE_PAGE, "the memos fit");
    char *mapping =
        mmap(NULL, MEMO_MAPPING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    char *page = mapping + -(uintptr_t)mapping % HUGE_PAGE;
    madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
    /* Now, since the kernel may compact memory for the page, and no handler should wait so long. */
    *(volatile char *)page = 0;
    connection->memo_mapping = mapping;
    connection->memos = (void *)page;
}

/* The thread of VMInit, before the application has threads of its own. */
static bool is_starting(jvmtiEnv *jvmti)
{
    jvmtiThreadInfo thread = {.name = NULL};
    jint depth = 0;
    const bool is_main =
        !(*jvmti)->GetThreadInfo(jvmti, NULL, &thread) && strcmp(thread.name, "main") == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)thread.name);
    return is_main && !(*jvmti)->GetFrameCount(jvmti, NULL, &depth) && depth == 0;
}

/* Only a signal finds a thread in a stub. But the stubs also show the way to the heap's frames. */
static mid_status follow_stubs(mid_hotspot *binding)
{
    jvmtiEnv *jvmti = binding->jvmti;
    const jvmtiEvent event = JVMTI_EVENT_DYNAMIC_CODE_GENERATED;
    const struct layout *layout = &binding->connection->jvm.layout;
    const bool has_signals = !(binding->flags & MID_HOTSPOT_NO_SIGNALS);
    if (!(has_signals || layout->has_virtual_threads) ||
        !(layout->stub_events_can_start_late || is_starting(jvmti)))
        return MID_OK;
    jvmtiError error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
    if (!error)
        error = (*jvmti)->GenerateEvents(jvmti, event);
    if (!error && !has_signals)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, event, NULL);
    return status_of(error);
}

static mid_status start(mid_hotspot *binding, JNIEnv *jni)
{
    struct connection *connection = binding->connection;
    map_memos(connection);
    connection->buffers.bytes = malloc(BUFFER_UNITS * BUFFER_UNIT_BYTES);
    if (!connection->memos || !connection->buffers.bytes)
        return MID_E_NO_MEMORY;
    const mid_class_def def = {.size = sizeof def};
    mid_status status = mid_registry_reserve(binding->registry, RESERVED_METHODS, RESERVED_BYTES);
    if (status == MID_OK)
        status =
            mid_class_register(binding->registry, &def, NULL, 0, 0, NULL, &connection->unowned);
    if (status == MID_OK)
        status = midp_hotspot_follow_classes(binding, jni);
    return status == MID_OK ? follow_stubs(binding) : status;
}

static mid_status examine_and_start(mid_hotspot *binding, const char **complaint)
{
    JNIEnv *jni;
    if ((*binding->vm)->GetEnv(binding->vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK) {
        *complaint = "it must be called on a thread of the JVM, from VMInit on";
        return MID_E_RUNTIME;
    }
    if (!open_environment(binding->vm, &binding->jvmti) ||
        (*jni)->PushLocalFrame(jni, 48) != JNI_OK)
        return MID_E_RUNTIME;
    *complaint = examine(binding, jni);
    mid_status status = *complaint ? MID_E_UNSUPPORTED : start(binding, jni);
    if (status == MID_OK && (*complaint = midp_hotspot_survey_heap(binding->connection, jni)))
        status = MID_E_UNSUPPORTED;
    if (status == MID_OK && !(binding->flags & MID_HOTSPOT_NO_SIGNALS))
        midp_vm_flag_raise(&binding->connection->jvm.layout, "DebugNonSafepoints");
    (*jni)->PopLocalFrame(jni, NULL);
    return status;
}

/* Once no event and no capture is inside. */
static void take_down(mid_hotspot *binding)
{
    struct connection *connection = binding->connection;
    JNIEnv *jni;
    if (binding->jvmti)
        close_environment(binding->jvmti);
    if (connection->mirrors.unsafe &&
        (*binding->vm)->GetEnv(binding->vm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK)
        (*jni)->DeleteGlobalRef(jni, connection->mirrors.unsafe);
    midp_owners_destroy(&connection->owners);
    mid_class_unload(binding->registry, connection->unowned);
    free(connection->buffers.bytes);
    if (connection->memo_mapping)
        munmap(connection->memo_mapping, MEMO_MAPPING_BYTES);
    free(connection);
    mid_registry_unclaim(binding->registry);
    binding->connection = NULL;
}

static mid_status connect(JavaVM *vm, mid_registry *registry, uint64_t flags, mid_hotspot **binding,
                          const char **complaint)
{
    mid_hotspot *created = aligned_alloc(_Alignof(mid_hotspot), sizeof *created);
    struct connection *connection = calloc(1, sizeof *connection);
    mid_status status = created && connection ? mid_registry_claim(registry) : MID_E_NO_MEMORY;
    if (status != MID_OK) {
        free(created);
        free(connection);
        return status;
    }
    *created = (mid_hotspot){.header.maker = &midp_hotspot_calls.maker,
                             .connection = connection,
                             .vm = vm,
                             .registry = registry,
                             .flags = flags};
    midp_owners_init(&connection->owners, registry);
    status = examine_and_start(created, complaint);
    if (status == MID_OK) {
        *binding = created;
    } else {
        /* No time limit: the caller will have no binding with which to try again. */
        users_close(&created->users, UINT32_MAX);
        take_down(created);
    }
    return status;
}

mid_status mid_hotspot_connect(JavaVM *vm, mid_registry *registry,
                               const mid_hotspot_options *options, mid_hotspot **binding,
                               const char **reason)
{
    DEFER_CANCELLATION;
    mid_hotspot_options ours;
    const char *complaint = NULL;
    mid_status status = vm && registry && binding ? read_options(options, &ours) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = connect(vm, registry, ours.flags, binding, &complaint);
    if (status != MID_OK && reason)
        *reason = complaint ? complaint : mid_status_text(status);
    return status;
}

mid_status mid_hotspot_disconnect(mid_hotspot *binding, uint32_t timeout_ms)
{
    PASS_ON(binding, mid_hotspot_disconnect, binding, timeout_ms);
    if (!binding || !binding->connection)
        return MID_OK;
    if (is_published(binding))
        return MID_E_BUSY;
    DEFER_CANCELLATION;
    mid_status status = users_close(&binding->users, timeout_ms)
                            ? mid_synchronize(binding->registry, timeout_ms)
                            : MID_E_TIMEOUT;
    if (status == MID_OK)
        take_down(binding);
    return status;
}

mid_status mid_hotspot_get_stats(const mid_hotspot *binding, mid_hotspot_stats *stats,
                                 size_t stats_size)
{
    PASS_ON(binding, mid_hotspot_get_stats, binding, stats, stats_size);
    if (!binding || !stats || !IS_SIZE_OF(mid_hotspot_stats, stats_size))
        return MID_E_ARGUMENT;
    const mid_hotspot_stats ours = {
        .registered_loaders = read_counter(&binding->registered_loaders),
        .unloaded_loaders = read_counter(&binding->unloaded_loaders),
        .registered_hidden_classes = read_counter(&binding->registered_hidden_classes),
        .unloaded_hidden_classes = read_counter(&binding->unloaded_hidden_classes),
        .failures = read_counter(&binding->failures),
        .frames_without_loader = read_counter(&binding->frames_without_loader),
        .frames_without_id = read_counter(&binding->frames_without_id),
    };
    sized_copy(stats, stats_size, &ours, sizeof ours);
    return MID_OK;
}

static mid_status disconnect_shared(void *binding, uint32_t timeout_ms)
{
    atomic_store_explicit(&header_of(binding)->is_published, false, memory_order_relaxed);
    return mid_hotspot_disconnect(binding, timeout_ms);
}

struct request {
    JavaVM *vm;
    const char *complaint;
};

static mid_status connect_shared(void *context, mid_registry *registry, void **binding)
{
    struct request *request = context;
    mid_hotspot *connected = NULL;
    const mid_status status =
        connect(request->vm, registry, MID_HOTSPOT_LINES, &connected, &request->complaint);
    *binding = connected;
    return status;
}

mid_status mid_hotspot_share(JavaVM *vm, const mid_hotspot_options *options,
                             mid_registry **registry, mid_hotspot **binding, const char **reason)
{
    DEFER_CANCELLATION;
    mid_hotspot_options ours;
    struct request request = {vm, NULL};
    const struct sharing sharing = {"methodid/hotspot", connect_shared, disconnect_shared,
                                    &request};
    void *shared;
    mid_status status = vm && registry && binding ? read_options(options, &ours) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = share_binding(&sharing, registry, &shared);
    if (status == MID_OK)
        *binding = shared;
    else if (reason)
        *reason = request.complaint ? request.complaint : mid_status_text(status);
    return status;
}

/* What a profiler can ask beside its samples. */
#include "base/sized.h"
#include "jvm/profiler/profiler.h"

static void add_parts(const mid_jvm *jvm, mid_jvm_stats *stats)
{
    mid_samples_stats table;
    mid_samples_get_stats(jvm->samples, &table, sizeof table);
    stats->waiting_bytes = table.waiting_bytes;
    stats->kept_samples = table.kept;
    stats->kept_bytes = table.kept_bytes;
    stats->registry = jvm->registry;
    stats->hotspot = jvm->hotspot;
    stats->jvmti = jvm->jvmti;
}

mid_status mid_jvm_get_stats(mid_jvm *jvm, mid_jvm_stats *stats, size_t stats_size)
{
    if (!jvm || !stats || !IS_SIZE_OF(mid_jvm_stats, stats_size))
        return MID_E_ARGUMENT;
    DEFER_ASYNCHRONOUS_CANCELLATION;
    const bool is_connected = state_of(jvm) == MID_OK;
    mid_jvm_stats ours = {
        .samples = read_counter(&jvm->sample_count),
        .lost_samples = read_counter(&jvm->lost_count),
        .waiting_weight = read_counter(&jvm->waiting_weight),
        .reason = atomic_load_explicit(&jvm->reason, memory_order_relaxed),
    };
    if (is_connected && users_enter(&jvm->users)) {
        add_parts(jvm, &ours);
        users_leave(&jvm->users);
    }
    sized_copy(stats, stats_size, &ours, sizeof ours);
    return MID_OK;
}

mid_status mid_jvm_loader_of(mid_jvm *jvm, jobject class_loader, mid_loader *loader)
{
    if (!jvm || !loader)
        return MID_E_ARGUMENT;
    DEFER_CANCELLATION;
    if (!users_enter(&jvm->users))
        return MID_E_DETACHED;
    mid_status status = state_of(jvm);
    if (status == MID_OK)
        status = jvm->hotspot ? mid_hotspot_loader_of(jvm->hotspot, class_loader, loader)
                              : mid_jvmti_loader_of(jvm->jvmti, class_loader, loader);
    users_leave(&jvm->users);
    return status;
}

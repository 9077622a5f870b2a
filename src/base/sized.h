/*
 * Structs that cross the API with their size. A caller's may be shorter than ours, down to the size
 * at which it was first released, or longer. Fields that one side lacks read as 0 on the other.
 */
#ifndef MIDP_SIZED_H
#define MIDP_SIZED_H

#include <methodid/methodid.h>

#include <string.h>

/* The last field of each struct when it was first released. These never change. */
#define FIRST_END_mid_registry_options seed
#define FIRST_END_mid_stats agents_without_callback
#define FIRST_END_mid_method_def modifiers
#define FIRST_END_mid_class_def cookie
#define FIRST_END_mid_publication disconnect
#define FIRST_END_mid_frames last_kind
#define FIRST_END_mid_sighting modifiers
#define FIRST_END_mid_agent_options context
#define FIRST_END_mid_method_info line_count
#define FIRST_END_mid_loader_info age_ns
#define FIRST_END_mid_sampler_options percent
#define FIRST_END_mid_samples_options byte_limit
#define FIRST_END_mid_sample kept
#define FIRST_END_mid_samples_stats kept_bytes
#define FIRST_END_mid_memory peak_by_use
#define FIRST_END_mid_description text
#define FIRST_END_mid_jvmti_options flags
#define FIRST_END_mid_jvmti_stats failures
#define FIRST_END_mid_hotspot_options flags
#define FIRST_END_mid_hotspot_stats frames_without_id
#define FIRST_END_mid_hotspot_stack outcome
#define FIRST_END_mid_jvm_options own_registry
#define FIRST_END_mid_jvm_event outcome
#define FIRST_END_mid_jvm_stats jvmti
#define FIRST_END_mid_native_location offset
#define FIRST_END_mid_native_stats frames_without_room

#define FIRST_SIZE(type)                                                                           \
    (offsetof(type, FIRST_END_##type) + sizeof(__typeof__((type){0}.FIRST_END_##type)))

/* Whether some release's struct can have this size. */
#define IS_SIZE_OF(type, size) ((size) >= FIRST_SIZE(type) && (size) % sizeof(uint64_t) == 0)

/* Checks the caller's struct, and copies it to ours. */
#define SIZED_READ(type, ours, theirs, their_size)                                                 \
    (IS_SIZE_OF(type, their_size) ? sized_read(ours, sizeof(type), theirs, their_size)             \
                                  : MID_E_ARGUMENT)

/* Between two sizes of one struct. */
static inline void sized_copy(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (to_size < from_size) {
        memcpy(to, from, to_size);
        return;
    }
    memcpy(to, from, from_size);
    if (to_size > from_size)
        memset((char *)to + from_size, 0, to_size - from_size);
}

static inline mid_status sized_read(void *ours, size_t our_size, const void *theirs,
                                    size_t their_size)
{
    for (size_t at = our_size; at < their_size; at++) {
        if (((const char *)theirs)[at] != 0)
            return MID_E_UNSUPPORTED;
    }
    sized_copy(ours, our_size, theirs, their_size < our_size ? their_size : our_size);
    return MID_OK;
}

#endif

#include "sampling/live_objects.h"

#include "base/nanoseconds.h"

#include <stdlib.h>
#include <string.h>

struct live_object {
    struct live_object *next;
    jweak reference;
    uint64_t weight, sampled_at_ns;
    uint32_t size;
    bool is_pinned;
    _Alignas(mid_id) unsigned char packed[];
};

bool live_objects_add(struct live_objects *live, const struct sample *sample)
{
    struct sample_header header;
    struct iovec parts[SAMPLE_PARTS];
    sample_pack(sample, &header, parts);
    size_t size = sizeof(struct live_object);
    for (size_t i = 0; i < SAMPLE_PARTS; i++)
        size += parts[i].iov_len;
    const size_t before = atomic_fetch_add_explicit(&live->bytes, size, memory_order_relaxed);
    struct live_object *object = before + size <= live->byte_limit ? malloc(size) : NULL;
    if (!object) {
        atomic_fetch_sub_explicit(&live->bytes, size, memory_order_relaxed);
        return false;
    }
    *object = (struct live_object){.reference = sample->object,
                                   .weight = sample->weight,
                                   .sampled_at_ns = now_ns(),
                                   .size = (uint32_t)size};
    unsigned char *packed = object->packed;
    for (size_t i = 0; i < SAMPLE_PARTS; i++)
        packed = mempcpy(packed, parts[i].iov_base, parts[i].iov_len);
    /* Pairs with keep_added(). */
    while (!atomic_compare_exchange_weak_explicit(&live->added, &object->next, object,
                                                  memory_order_release, memory_order_relaxed))
        continue;
    return true;
}

static void keep_added(struct live_objects *live)
{
    struct live_object *object = atomic_exchange_explicit(&live->added, NULL, memory_order_acquire);
    while (object) {
        struct live_object *next = object->next;
        object->next = live->kept;
        live->kept = object;
        object = next;
    }
}

static mid_frames frames_of(const struct live_object *object)
{
    const struct sample sample = sample_unpack(object->packed, 0);
    return frames_of_sample(&sample);
}

static void drop(struct live_objects *live, JNIEnv *jni, struct live_object **link)
{
    struct live_object *object = *link;
    *link = object->next;
    (*jni)->DeleteWeakGlobalRef(jni, object->reference);
    atomic_fetch_sub_explicit(&live->bytes, object->size, memory_order_relaxed);
    free(object);
}

void live_objects_sweep(struct live_objects *live, JNIEnv *jni, mid_registry *registry,
                        mid_agent agent)
{
    keep_added(live);
    for (struct live_object **link = &live->kept, *object; (object = *link);) {
        if (!(*jni)->IsSameObject(jni, object->reference, NULL)) {
            link = &object->next;
            continue;
        }
        const mid_frames frames = frames_of(object);
        if (object->is_pinned)
            mid_unpin_frames(registry, agent, &frames);
        drop(live, jni, link);
    }
}

mid_status live_objects_pin(struct live_objects *live, mid_registry *registry, mid_agent agent)
{
    keep_added(live);
    for (struct live_object *object = live->kept; object; object = object->next) {
        const mid_frames frames = frames_of(object);
        const mid_status status =
            object->is_pinned ? MID_OK : mid_pin_frames(registry, agent, &frames);
        if (status != MID_OK)
            return status;
        object->is_pinned = true;
    }
    return MID_OK;
}

mid_status live_objects_offer(const struct live_objects *live, uint64_t before_ns,
                              sample_consumer *consume, void *context)
{
    mid_status status = MID_OK;
    for (const struct live_object *object = live->kept; object && status == MID_OK;
         object = object->next) {
        const struct sample sample = sample_unpack(object->packed, object->weight);
        if (object->sampled_at_ns < before_ns)
            status = consume(context, &sample);
    }
    return status;
}

void live_objects_destroy(struct live_objects *live, JNIEnv *jni)
{
    keep_added(live);
    while (live->kept)
        drop(live, jni, &live->kept);
}

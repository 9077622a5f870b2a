/* Captures the calling thread's stack, registering its methods on first sight. */
#include "jvm/jvmti/binding.h"

#include "base/cancel.h"

static mid_status capture_frames(mid_jvmti *binding, mid_agent agent, const jvmtiFrameInfo *frames,
                                 size_t count, mid_id *ids, mid_section *section)
{
    mid_status status = mid_read_begin(binding->registry, agent, section);
    if (status == MID_OK)
        status = mid_capture(section, &frames->method, count, sizeof *frames, ids);
    if (status != MID_OK)
        mid_read_end(section);
    return status;
}

/*
 * The next two defer cancellation only around their own JVMTI calls. A deferral around the opening
 * of the caller's section would, at its end, allow cancellation with that section still open.
 */
static mid_status walk(const mid_jvmti *binding, size_t capacity, jvmtiFrameInfo *frames,
                       jint *depth)
{
    DEFER_CANCELLATION;
    jvmtiEnv *jvmti = binding->jvmti;
    const jint limit = capacity < INT32_MAX ? (jint)capacity : INT32_MAX;
    return status_of((*jvmti)->GetStackTrace(jvmti, NULL, 0, limit, frames, depth));
}

static void register_misses(mid_jvmti *binding, JNIEnv *jni, const jvmtiFrameInfo *frames,
                            size_t count, const mid_id *ids)
{
    DEFER_CANCELLATION;
    for (size_t i = 0; i < count; i++) {
        if (!ids[i])
            midp_jvmti_register_method(binding, jni, frames[i].method);
    }
}

static mid_status capture_and_register(mid_jvmti *binding, JNIEnv *jni, mid_agent agent,
                                       const jvmtiFrameInfo *frames, size_t count, mid_id *ids,
                                       mid_section *section)
{
    mid_status status = capture_frames(binding, agent, frames, count, ids, section);
    if (status != MID_OK)
        return status;
    size_t misses = 0;
    for (size_t i = 0; i < count; i++)
        misses += !ids[i];
    if (misses == 0)
        return MID_OK;

    mid_retract_misses(section, misses); /* the second capture counts those that remain */
    mid_read_end(section);               /* the JVM may not be called inside it */
    register_misses(binding, jni, frames, count, ids);
    return capture_frames(binding, agent, frames, count, ids, section);
}

mid_status mid_jvmti_capture(mid_jvmti *binding, JNIEnv *jni, mid_agent agent, size_t capacity,
                             jvmtiFrameInfo *frames, mid_id *ids, size_t *count,
                             mid_section *section)
{
    PASS_ON(binding, mid_jvmti_capture, binding, jni, agent, capacity, frames, ids, count, section);
    if (section)
        *section = (mid_section){0};
    if (!binding || !jni || agent == MID_NO_AGENT || !frames || !ids || !count || !section)
        return MID_E_ARGUMENT;
    if (!users_enter(&binding->users))
        return MID_E_DETACHED;

    jint depth = 0;
    mid_status status = walk(binding, capacity, frames, &depth);
    if (status == MID_OK)
        status = capture_and_register(binding, jni, agent, frames, (size_t)depth, ids, section);
    if (status == MID_OK)
        *count = (size_t)depth;
    users_leave(&binding->users);
    return status;
}

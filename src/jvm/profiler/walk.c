#include "jvm/profiler/walk.h"

#include "base/hot.h"

union any_frame {
    jvmtiFrameInfo of_jvmti;
    struct call_frame of_call_trace;
};

_Static_assert(sizeof(jvmtiFrameInfo) == sizeof(struct call_frame), "they share an array");

/* One frame more than is kept shows whether there are more, or is the room for a stub. */
static size_t capacity_for(uint32_t max_depth)
{
    return (size_t)max_depth + 1;
}

size_t midp_walk_scratch_bytes(uint32_t max_depth)
{
    return capacity_for(max_depth) *
           (sizeof(mid_id) + sizeof(union any_frame) + sizeof(int32_t) + sizeof(uint8_t));
}

static void *frames_of(const mid_jvm *jvm, const struct walked *walked)
{
    return walked->ids + capacity_for(jvm->max_depth);
}

/* The JVM gives a negative location for a native method, or where it knows none. */
static int32_t location_of(jlocation location)
{
    return location < 0 ? -1 : (int32_t)location;
}

static bool begin_section(const mid_jvm *jvm, struct walked *walked)
{
    return mid_read_begin(jvm->registry, jvm->agent, &walked->section) == MID_OK;
}

static IN_SAMPLING mid_jvm_outcome walk_with_hotspot(const mid_jvm *jvm, const void *ucontext,
                                                     struct walked *walked)
{
    mid_hotspot_stack stack = {
        .size = sizeof stack,
        .capacity = walked->kinds ? capacity_for(jvm->max_depth) : jvm->max_depth,
        .ids = walked->ids,
        .locations = jvm->flags & MID_JVM_NO_LINES ? NULL : walked->locations,
        .kinds = walked->kinds};
    if (!begin_section(jvm, walked))
        return MID_JVM_BUSY;
    mid_hotspot_sample(jvm->hotspot, &walked->section, ucontext, &stack);
    walked->depth = stack.count;
    walked->carrier_count = stack.carrier_count;
    walked->is_leaf_inexact = stack.is_leaf_inexact;
    switch (stack.outcome) {
    case MID_HOTSPOT_WHOLE:
        return MID_JVM_WHOLE;
    case MID_HOTSPOT_CUT_AT_CONTINUATION:
        return MID_JVM_CALLERS_IN_HEAP;
    case MID_HOTSPOT_NOT_JAVA_THREAD:
        return MID_JVM_NOT_JAVA_THREAD;
    case MID_HOTSPOT_NO_JAVA_FRAME:
        return MID_JVM_NO_JAVA_FRAME;
    case MID_HOTSPOT_DEOPTIMIZING:
        return MID_JVM_DEOPTIMIZING;
    default:
        return stack.count > 0 ? MID_JVM_TRUNCATED : MID_JVM_NOT_WALKABLE;
    }
}

static mid_jvm_outcome walk_with_call_trace(const mid_jvm *jvm, const void *ucontext,
                                            struct walked *walked)
{
    struct call_frame *frames = frames_of(jvm, walked);
    const mid_jvm_outcome outcome = midp_call_trace_walk(
        &jvm->call_trace, ucontext, frames, capacity_for(jvm->max_depth), &walked->depth);
    if (outcome != MID_JVM_WHOLE)
        return outcome;
    if (!begin_section(jvm, walked))
        return MID_JVM_BUSY;
    mid_capture(&walked->section, &frames->method, walked->depth, sizeof *frames, walked->ids);
    for (size_t i = 0; i < walked->depth; i++)
        walked->locations[i] = location_of(frames[i].location);
    return MID_JVM_WHOLE;
}

static mid_jvm_outcome walk_with_jvmti(const mid_jvm *jvm, struct walked *walked)
{
    JNIEnv *jni;
    if ((*jvm->vm)->GetEnv(jvm->vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return MID_JVM_NOT_JAVA_THREAD;
    jvmtiFrameInfo *frames = frames_of(jvm, walked);
    const mid_status status =
        mid_jvmti_capture(jvm->jvmti, jni, jvm->agent, capacity_for(jvm->max_depth), frames,
                          walked->ids, &walked->depth, &walked->section);
    if (status != MID_OK)
        return status == MID_E_BUSY ? MID_JVM_BUSY : MID_JVM_NOT_WALKABLE;
    for (size_t i = 0; i < walked->depth; i++)
        walked->locations[i] = location_of(frames[i].location);
    return walked->depth > 0 ? MID_JVM_WHOLE : MID_JVM_NO_JAVA_FRAME;
}

static void start(const mid_jvm *jvm, void *scratch, struct walked *walked)
{
    *walked = (struct walked){.ids = scratch};
    union any_frame *frames = frames_of(jvm, walked);
    walked->locations = (int32_t *)(frames + capacity_for(jvm->max_depth));
    if (walks_with_kinds(jvm))
        walked->kinds = (uint8_t *)(walked->locations + capacity_for(jvm->max_depth));
}

static void drop_oldest(struct walked *walked, size_t count)
{
    walked->depth -= count;
    walked->carrier_count -= count < walked->carrier_count ? count : walked->carrier_count;
}

static mid_jvm_outcome finish(const mid_jvm *jvm, mid_jvm_outcome outcome, struct walked *walked)
{
    if (outcome >= FIRST_LOSS)
        drop_oldest(walked, walked->depth);
    /* A stub takes no method's place, so that a stack has the same methods with kinds as without.
     */
    const size_t stubs = walked->kinds && walked->depth > 0 && walked->kinds[0] == MID_FRAME_STUB;
    const size_t room = jvm->max_depth + (jvm->max_depth < MID_MAX_SAMPLE_DEPTH ? stubs : 0);
    if (walked->depth > room) {
        drop_oldest(walked, walked->depth - room);
        outcome = MID_JVM_TRUNCATED;
    }
    walked->is_leaf_inexact &= walked->depth > stubs;
    /* A visitor may have room for only one mark beside max_depth methods. */
    if (walked->is_leaf_inexact && outcome != MID_JVM_WHOLE && walked->depth == room) {
        if (jvm->max_depth > 1)
            drop_oldest(walked, 1);
        else
            walked->is_leaf_inexact = false;
    }
    return outcome;
}

IN_SAMPLING mid_jvm_outcome midp_walk_in_handler(const mid_jvm *jvm, const void *ucontext,
                                                 void *scratch, struct walked *walked)
{
    start(jvm, scratch, walked);
    return finish(jvm,
                  jvm->hotspot ? walk_with_hotspot(jvm, ucontext, walked)
                               : walk_with_call_trace(jvm, ucontext, walked),
                  walked);
}

mid_jvm_outcome midp_walk_in_callback(const mid_jvm *jvm, void *scratch, struct walked *walked)
{
    start(jvm, scratch, walked);
    return finish(
        jvm, jvm->hotspot ? walk_with_hotspot(jvm, NULL, walked) : walk_with_jvmti(jvm, walked),
        walked);
}

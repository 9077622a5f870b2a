/* The default way to a stack's IDs: mid_hotspot_sample(). */
#include "sampling/walker.h"

#include "base/jvm.h"

/* Up to this one, a jmethodID is the address of a pointer to its Method. */
#define LAST_JDK_WITH_PLAIN_METHOD_IDS 25

static enum loss loss_of(const mid_hotspot_stack *stack, bool is_allocation)
{
    if (stack->count > 0)
        return LOSS_NONE;
    switch (stack->outcome) {
    case MID_HOTSPOT_NO_JAVA_FRAME:
        return is_allocation ? LOSS_NONE : LOSS_NO_JAVA_FRAME;
    case MID_HOTSPOT_NOT_JAVA_THREAD:
        return LOSS_THREAD_EXITING;
    case MID_HOTSPOT_DEOPTIMIZING:
        return LOSS_DEOPTIMIZING;
    default:
        return LOSS_NOT_WALKABLE;
    }
}

/* In a callback, JVMTI can see the frames that a virtual thread has left in the heap. */
static enum loss walk_virtual_thread(struct recorder *recorder, jvmtiEnv *jvmti,
                                     struct scratch *scratch, struct sample *sample,
                                     mid_section *section)
{
    jint depth = 0;
    mid_read_end(section); /* the JVM may not be called inside it */
    if ((*jvmti)->GetStackTrace(jvmti, NULL, 0, (jint)scratch->capacity, scratch->frames, &depth))
        return LOSS_NOT_WALKABLE;
    for (jint i = 0; i < depth; i++) {
        scratch->ids[i] = *(const uintptr_t *)scratch->frames[i].method;
        scratch->locations[i] = location_of(scratch->frames[i].location);
    }
    sample->ids = scratch->ids;
    sample->depth = (size_t)depth;
    sample->callers_are_in_heap = false;
    if (mid_read_begin(recorder->registry, recorder->agent, section) != MID_OK)
        return LOSS_BUSY;
    const mid_frames frames = frames_of_sample(sample);
    mid_hotspot_capture(recorder->hotspot, section, &frames);
    return LOSS_NONE;
}

enum loss walk_with_hotspot(struct recorder *recorder, const struct sampled_thread *thread,
                            struct scratch *scratch, struct sample *sample, mid_section *section)
{
    if (mid_read_begin(recorder->registry, recorder->agent, section) != MID_OK)
        return LOSS_BUSY;
    mid_hotspot_stack stack = {
        .size = sizeof stack,
        .capacity = scratch->capacity,
        .ids = scratch->ids,
        .locations = (int32_t *)scratch->locations,
    };
    mid_hotspot_sample(recorder->hotspot, section, thread->ucontext, &stack);
    sample->depth = stack.count;
    sample->callers_are_in_heap = stack.outcome == MID_HOTSPOT_CUT_AT_CONTINUATION;
    if (sample->callers_are_in_heap && !thread->ucontext &&
        jvm_version(thread->jvmti) <= LAST_JDK_WITH_PLAIN_METHOD_IDS)
        return walk_virtual_thread(recorder, thread->jvmti, scratch, sample, section);
    return loss_of(&stack, !thread->ucontext);
}

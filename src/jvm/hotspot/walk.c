/* Where a walk starts: which thread this is, and what it was doing. */
#include "jvm/hotspot/walk.h"

#include "base/hot.h"
#include "jvm/hotspot/heap_frames.h"
#include "jvm/hotspot/top_frame.h"
#include "jvm/hotspot/unwind.h"

#define THREAD_IN_JAVA 8

static bool find_thread(struct walk *walk)
{
    const struct thread_key *threads = &walk->jvm->threads;
    walk->thread = (uintptr_t)pthread_getspecific(threads->key);
    /* The garbage collector's threads are under that key too, but have no JNIEnv. */
    if (!walk->thread || peek(walk->thread + threads->jni_offset) != threads->jni_functions)
        return false;
    uintptr_t size = peek(walk->thread + walk->layout->thread.stack_size);
    walk->stack = (struct range){peek(walk->thread + walk->layout->thread.stack_base) - size, size};
    return true;
}

/*
 * For a thread in Java. While its generated code runs, the anchor may still lack its fp, and the
 * frame its return address. An anchor without a pc needs the return address that a call puts below
 * its sp.
 */
static bool anchor_is_usable(const struct layout *layout, uintptr_t anchor, const void *ucontext)
{
    uintptr_t sp = peek(anchor + layout->anchor.sp);
    return sp && (peek(anchor + layout->anchor.pc) || interrupted_sp(ucontext) < sp) &&
           !code_heap_of(layout, *interrupted_pc((void *)ucontext));
}

static bool walk_frames(struct walk *walk, uintptr_t anchor, const void *ucontext)
{
    const struct layout *layout = walk->layout;
    const int32_t state = peek32(walk->thread + layout->thread.state);
    if (state == THREAD_IN_JAVA && !(ucontext && anchor_is_usable(layout, anchor, ucontext)))
        return ucontext && midp_walk_from_registers(walk, ucontext);
    /* Around a call of Java, the JVM moves the anchor to a wrapper while it is not yet in Java. */
    if (ucontext && !peek(anchor + layout->anchor.sp) &&
        midp_has_call_wrapper_at_hand(walk, ucontext) && midp_walk_from_registers(walk, ucontext))
        return true;
    forget_frames_from(walk, 0);
    return midp_unwind_anchor(walk, anchor);
}

static mid_hotspot_outcome walk_thread(struct walk *walk, const void *ucontext)
{
    const struct layout *layout = walk->layout;
    if (!find_thread(walk))
        return MID_HOTSPOT_NOT_JAVA_THREAD;
    const uintptr_t anchor = walk->thread + layout->thread.anchor;
    const uintptr_t deoptimized = peek(walk->thread + layout->thread.deoptimized_frames);
    if (deoptimized) {
        /* The stub that replaces the frames runs without an anchor. */
        if ((ucontext && code_heap_of(layout, *interrupted_pc((void *)ucontext))) ||
            !midp_unwind_deoptimizing(walk, anchor, deoptimized))
            return MID_HOTSPOT_DEOPTIMIZING;
    } else if (!walk_frames(walk, anchor, ucontext)) {
        return MID_HOTSPOT_NOT_WALKABLE;
    }
    if (walk->count > walk->capacity)
        return MID_HOTSPOT_CUT_AT_CAPACITY;
    if (walk->count > 0)
        return walk->outcome;
    return walk->outcome == MID_HOTSPOT_WHOLE ? MID_HOTSPOT_NO_JAVA_FRAME
                                              : MID_HOTSPOT_NOT_WALKABLE;
}

IN_SAMPLING void midp_walk(struct walk *walk, const void *ucontext)
{
    walk->layout = &walk->jvm->layout;
    forget_frames_from(walk, 0);
    walk->is_leaf_inexact = false;
    walk->outcome = walk_thread(walk, ucontext);
    if (walk->outcome == MID_HOTSPOT_CUT_AT_CAPACITY)
        forget_frames_from(walk, walk->capacity);
    else if (walk->outcome == MID_HOTSPOT_NOT_WALKABLE || walk->outcome == MID_HOTSPOT_DEOPTIMIZING)
        forget_frames_from(walk, 0);
    /* A cut stack may end before the outermost continuation does. */
    if (walk->carrier_from != NO_CARRIER && walk->outcome != MID_HOTSPOT_WHOLE &&
        midp_is_in_nested_continuation(walk))
        walk->carrier_from = NO_CARRIER;
    walk->is_leaf_inexact &= walk->count > 0;
}

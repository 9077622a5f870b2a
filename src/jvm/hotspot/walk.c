/* Where a walk starts: which thread this is, and what it was doing. */
#include "jvm/hotspot/walk.h"

#include "base/hot.h"
#include "jvm/hotspot/top_frame.h"
#include "jvm/hotspot/unwind.h"

#include <signal.h>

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

/* An anchor without a pc leaves that to the call that follows it, which may not have been made. */
static bool anchor_is_usable(const struct layout *layout, uintptr_t anchor, const void *ucontext)
{
    uintptr_t sp = peek(anchor + layout->anchor.sp);
    return sp && (peek(anchor + layout->anchor.pc) || interrupted_sp(ucontext) < sp);
}

/* In the JVM's own handler of a fault, another would end the process. */
static bool interrupted_a_fault(const void *ucontext)
{
    const sigset_t *blocked = &((const ucontext_t *)ucontext)->uc_sigmask;
    return sigismember(blocked, SIGSEGV) || sigismember(blocked, SIGBUS);
}

static mid_hotspot_outcome walk_thread(struct walk *walk, const void *ucontext)
{
    const struct layout *layout = walk->layout;
    if (ucontext && interrupted_a_fault(ucontext))
        return MID_HOTSPOT_NOT_WALKABLE;
    if (!find_thread(walk))
        return MID_HOTSPOT_NOT_JAVA_THREAD;
    if (peek(walk->thread + layout->thread.deoptimized_frames))
        return MID_HOTSPOT_DEOPTIMIZING;

    uintptr_t anchor = walk->thread + layout->thread.anchor;
    const bool has_anchor = peek32(walk->thread + layout->thread.state) != THREAD_IN_JAVA ||
                            (ucontext && anchor_is_usable(layout, anchor, ucontext));
    const bool walked = has_anchor ? midp_unwind_anchor(walk, anchor)
                                   : ucontext && midp_walk_from_registers(walk, ucontext);
    if (!walked)
        return MID_HOTSPOT_NOT_WALKABLE;
    if (walk->count > walk->capacity)
        return MID_HOTSPOT_CUT_AT_CAPACITY;
    return walk->count > 0 ? walk->outcome : MID_HOTSPOT_NO_JAVA_FRAME;
}

IN_SAMPLING void midp_walk(struct walk *walk, const void *ucontext)
{
    walk->layout = &walk->jvm->layout;
    forget_frames_from(walk, 0);
    walk->outcome = walk_thread(walk, ucontext);
    if (walk->outcome == MID_HOTSPOT_CUT_AT_CAPACITY)
        forget_frames_from(walk, walk->capacity);
    else if (walk->outcome == MID_HOTSPOT_NOT_WALKABLE)
        forget_frames_from(walk, 0);
}

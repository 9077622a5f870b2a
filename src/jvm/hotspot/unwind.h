/*
 * From frame to frame, below the top one. Signal-safe.
 *
 * Each function is false if what it finds makes no sense. The caller then forgets the frames.
 */
#ifndef MIDP_HOTSPOT_UNWIND_H
#define MIDP_HOTSPOT_UNWIND_H

#include "jvm/hotspot/frames.h"

/* From a frame that called Java, or else one that called a stub or the JVM, to the bottom. */
bool midp_unwind(struct walk *walk, struct frame frame, bool called_java);

/* Walks to the bottom from a JavaFrameAnchor, which the JVM sets when it leaves Java. */
bool midp_unwind_anchor(struct walk *walk, uintptr_t anchor);

/*
 * From the anchor of a thread whose compiled frame is being replaced by interpreted ones. Those are
 * empty at first, so their methods are taken from the JVM's `list` of them.
 */
bool midp_unwind_deoptimizing(struct walk *walk, uintptr_t anchor, uintptr_t list);

/* From where a continuation's frames are between the stack and the heap. `sp` is the thread's. */
bool midp_unwind_thawing(struct walk *walk, uintptr_t sp);

/* A JavaCallWrapper, by which the JVM calls Java, is on the stack and starts with its thread. */
static inline bool is_call_wrapper(const struct walk *walk, uintptr_t address)
{
    return range_has(walk->stack, address) && peek(address) == walk->thread;
}

#endif

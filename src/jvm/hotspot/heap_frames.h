/*
 * The frames that a virtual thread has left in the heap. Signal-safe.
 *
 * A yield copies the thread's frames to a chain of chunks, and it gets them back a few at a time.
 * The oldest one on the stack then returns to the return barrier, which thaws the next.
 *
 * Only the thread itself changes its chunks' frames. The JVM sets the thread's anchor past them
 * before it freezes any, and takes them out of the chunk in one store as it thaws. So a walk that
 * reaches the barrier finds each frame once. references.h says how the garbage collector is met.
 *
 * Some offsets are in no table, and the connect cannot try them, since to run a continuation is to
 * set up the scheduler of virtual threads before main() can. So each walk checks them: the frames
 * must fit their chunks, have debug information at exactly each return address, and end at
 * Continuation.enter().
 */
#ifndef MIDP_HOTSPOT_HEAP_FRAMES_H
#define MIDP_HOTSPOT_HEAP_FRAMES_H

#include "jvm/hotspot/calls.h"

/*
 * Adds the heap's frames of the innermost continuation that is at or above frame->sp, and the frame
 * that has entered it. `frame` becomes the caller of that. Only while thawing can the heap have
 * none.
 */
bool midp_add_heap_frames(struct walk *walk, struct frame *frame, bool is_thawing);

/* Adds the frame of enterSpecial, which is a continuation's entry, and gives its caller. */
bool midp_add_continuation_entry(struct walk *walk, uintptr_t entry, struct frame *caller);

bool midp_is_in_nested_continuation(const struct walk *walk);

/* The address of the newest frame of enterSpecial, or 0. */
static inline uintptr_t innermost_entry(const struct walk *walk)
{
    const uintptr_t field = walk->jvm->continuations.entry_field;
    return field ? peek(walk->thread + field) : 0;
}

static inline bool is_return_barrier(uintptr_t pc)
{
    return midp_entry_field_loaded_at(pc) != 0;
}

#endif

/*
 * Walking the calling thread's Java stack. Signal-safe.
 *
 * Between two safepoints the JVM does not know where its top frame is, so top_frame.c works that
 * out from the registers and the instructions. The result counts only if unwind.c gets from there
 * to the stack's true bottom, with debug information at exactly each compiled return address. The
 * stack is never searched for return addresses: it is full of old ones, which may even lead to the
 * bottom.
 */
#ifndef MIDP_HOTSPOT_WALK_H
#define MIDP_HOTSPOT_WALK_H

#include "jvm/hotspot/frames.h"

/* Sets `count` and `outcome`; the caller has set `jvm`, `memos` and the arrays, and zeroed the
 * rest. */
void midp_walk(struct walk *walk, const void *ucontext);

#endif

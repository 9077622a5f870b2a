/* Finding the top frame of a thread that a signal has interrupted in Java code. Signal-safe. */
#ifndef MIDP_HOTSPOT_TOP_FRAME_H
#define MIDP_HOTSPOT_TOP_FRAME_H

#include "jvm/hotspot/frames.h"

/* Walks from there to the bottom. False if that fails. */
bool midp_walk_from_registers(struct walk *walk, const void *ucontext);

/* Whether the running function seems to have a JavaCallWrapper, as when the JVM calls Java. */
bool midp_has_call_wrapper_at_hand(const struct walk *walk, const void *ucontext);

#endif

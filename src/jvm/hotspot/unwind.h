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

/* Adds the method of an interpreted frame. `bcp` is tried before the one that it has saved. */
bool midp_add_interpreted(struct walk *walk, uintptr_t fp, uintptr_t bcp);

/* Adds a scope of compiled code, and those into which it is inlined. */
bool midp_add_compiled(struct walk *walk, struct blob blob, uint32_t scope, bool only_outermost);

/* Adds the scopes of a site, and gives the site a memo. */
bool midp_add_site(struct walk *walk, struct blob blob, struct site site);

/* Adds the IDs at a site, for a frame at `sp`, and returns the frame's size; 0 without a memo. */
uintptr_t midp_add_from_memo(struct walk *walk, uintptr_t pc, uintptr_t sp);

/* Whether that is the frame by which the JVM calls Java. */
bool midp_is_entry_frame(const struct walk *walk, uintptr_t fp);

#endif

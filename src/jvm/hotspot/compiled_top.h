/* A top frame of compiled code, or of a native method's wrapper. Signal-safe. */
#ifndef MIDP_HOTSPOT_COMPILED_TOP_H
#define MIDP_HOTSPOT_COMPILED_TOP_H

#include "jvm/hotspot/frames.h"
#include "jvm/hotspot/lookahead.h"

/* Walks from the machine's pc in `blob`. `arrival` is the move that has led there. */
bool midp_walk_from_compiled(struct walk *walk, struct lookahead *ahead, struct blob blob,
                             enum move arrival);

#endif

/* Running ahead in libjvm, the C library, the vDSO or any other library. Signal-safe. */
#ifndef MIDP_HOTSPOT_LIBRARY_CODE_H
#define MIDP_HOTSPOT_LIBRARY_CODE_H

#include "jvm/hotspot/frames.h"
#include "jvm/hotspot/lookahead.h"

/* As midp_advance(), but every dead end is MOVE_NOWHERE. */
enum move midp_advance_in_library(const struct layout *layout, struct lookahead *ahead);

/* When no path has left a library's function: returns from it by its .eh_frame, if it can. */
bool midp_return_by_table(const struct jvm *jvm, struct lookahead *ahead);

#endif

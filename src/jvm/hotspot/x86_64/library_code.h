/* Running ahead in libjvm, the C library, the vDSO or any other library. Signal-safe. */
#ifndef MIDP_HOTSPOT_LIBRARY_CODE_H
#define MIDP_HOTSPOT_LIBRARY_CODE_H

#include "jvm/hotspot/lookahead.h"

/* As midp_advance(), but a tail call is a return, and every dead end is MOVE_NOWHERE. */
enum move midp_advance_in_library(const struct layout *layout, struct lookahead *ahead);

#endif

/* Just enough of x86-64 to follow the stack pointer through code. Signal-safe. */
#ifndef MIDP_HOTSPOT_DECODE_H
#define MIDP_HOTSPOT_DECODE_H

#include "jvm/hotspot/peek.h"

struct instruction {
    uintptr_t next; /* 0 if that is not known */
    intptr_t added_to_sp;
};

/* Only a jump that is always taken, and goes forward, leads elsewhere. A call does nothing. */
struct instruction midp_decode(uintptr_t pc);

#endif

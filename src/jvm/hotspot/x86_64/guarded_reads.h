/* The instructions behind peek.h, on x86-64. Signal-safe. */
#ifndef MIDP_HOTSPOT_GUARDED_READS_H
#define MIDP_HOTSPOT_GUARDED_READS_H

#include "jvm/hotspot/guard.h"

#define IDLE_RELOCATION "R_X86_64_NONE"

DEFINE_PEEK(peek8, uint8_t, "movzbl (%1), %k0")
DEFINE_PEEK(peek16, uint16_t, "movzwl (%1), %k0")
DEFINE_PEEK(peek32, int32_t, "movl (%1), %k0")
DEFINE_PEEK(peek, uintptr_t, "movq (%1), %0")

/* False unless all of it could be read. */
static inline bool peek_bytes(void *to, uintptr_t from, size_t size)
{
    __asm__ volatile __inline__(GUARDED("rep movsb")
                                : "+D"(to), "+S"(from), "+c"(size)
                                :
                                : "memory");
    return size == 0;
}

#endif

/* The instructions behind peek.h, on aarch64. Signal-safe. */
#ifndef MIDP_HOTSPOT_GUARDED_READS_H
#define MIDP_HOTSPOT_GUARDED_READS_H

#include "jvm/hotspot/guard.h"

#define IDLE_RELOCATION "R_AARCH64_NONE"

DEFINE_PEEK(peek8, uint8_t, "ldrb %w0, [%1]")
DEFINE_PEEK(peek16, uint16_t, "ldrh %w0, [%1]")
DEFINE_PEEK(peek32, int32_t, "ldr %w0, [%1]")
DEFINE_PEEK(peek, uintptr_t, "ldr %0, [%1]")

/* False unless all of it could be read. A load that faults resumes after its whole loop. */
static inline bool peek_bytes(void *to, uintptr_t from, size_t size)
{
    uint64_t piece;
    if (size >= sizeof piece)
        __asm__ volatile __inline__(GUARDED("ldr %3, [%1], 8\nstr %3, [%0], 8\n"
                                            "sub %2, %2, 8\ncmp %2, 8\nb.hs 1b")
                                    : "+r"(to), "+r"(from), "+r"(size), "=&r"(piece)
                                    :
                                    : "cc", "memory");
    if (size > 0 && size < sizeof piece)
        __asm__ volatile __inline__(GUARDED("ldrb %w3, [%1], 1\nstrb %w3, [%0], 1\n"
                                            "sub %2, %2, 1\ncbnz %2, 1b")
                                    : "+r"(to), "+r"(from), "+r"(size), "=&r"(piece)
                                    :
                                    : "memory");
    return size == 0;
}

#endif

/* The instructions behind peek.h, on x86-64. Signal-safe. */
#ifndef MIDP_HOTSPOT_GUARDED_READS_H
#define MIDP_HOTSPOT_GUARDED_READS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The relocation does nothing, but keeps a linker that drops unused sections from dropping this. */
#define GUARDED(instruction)                                                                       \
    ".reloc ., R_X86_64_NONE, 3f\n"                                                                \
    "1: " instruction "\n2:\n"                                                                     \
    ".pushsection midp_guarded_reads, \"a\"\n"                                                     \
    ".balign 4\n3: .long 1b - ., 2b - 1b\n"                                                        \
    ".popsection"

/* `__inline__` keeps gcc from taking the directives for instructions when it weighs inlining. */
#define DEFINE_PEEK(name, type, instruction)                                                       \
    static inline type name(uintptr_t address)                                                     \
    {                                                                                              \
        uint64_t value = 0;                                                                        \
        __asm__ volatile __inline__(GUARDED(instruction) : "+r"(value) : "r"(address));            \
        return (type)value;                                                                        \
    }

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

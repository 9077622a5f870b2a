/* How each CPU's guarded_reads.h lists a read for faults.c. */
#ifndef MIDP_HOTSPOT_GUARD_H
#define MIDP_HOTSPOT_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct guarded_read {
    int32_t distance; /* from this entry to the instruction */
    int32_t length;   /* of what a fault skips */
};

/* The relocation does nothing, but keeps a linker that drops unused sections from dropping this. */
#define GUARDED(instruction)                                                                       \
    ".reloc ., " IDLE_RELOCATION ", 3f\n"                                                          \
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

#endif

#ifndef TESTS_ASSEMBLE_H
#define TESTS_ASSEMBLE_H

#include <stdint.h>

struct code {
    uintptr_t start, end;
};

/* Never run. In a section of data, the assembler would warn that it drops the line numbers. */
#define ASSEMBLE(text)                                                                             \
    ({                                                                                             \
        struct code assembled;                                                                     \
        __asm__(".pushsection .text.instructions, \"ax\"\n8: " text "\n9: .zero 16\n.popsection\n" \
                "lea 8b(%%rip), %0\nlea 9b(%%rip), %1"                                             \
                : "=r"(assembled.start), "=r"(assembled.end));                                     \
        assembled;                                                                                 \
    })

#endif

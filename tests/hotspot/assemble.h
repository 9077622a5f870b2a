#ifndef TESTS_ASSEMBLE_H
#define TESTS_ASSEMBLE_H

#include <stdint.h>

struct code {
    uintptr_t start, end;
};

#ifdef __x86_64__
#define LOAD_ADDRESS(label, operand) "lea " label "(%%rip), " operand "\n"
#else
#define LOAD_ADDRESS(label, operand) "adr " operand ", " label "\n"
#endif

/* Never run. In a section of data, the assembler would warn that it drops the line numbers. */
#define ASSEMBLE_FROM(start_label, text)                                                           \
    ({                                                                                             \
        struct code assembled;                                                                     \
        __asm__(".pushsection .text.instructions, \"ax\"\n" text                                   \
                "\n9: .zero 16\n.popsection\n" LOAD_ADDRESS(start_label, "%0")                     \
                    LOAD_ADDRESS("9b", "%1")                                                       \
                : "=r"(assembled.start), "=r"(assembled.end));                                     \
        assembled;                                                                                 \
    })

#define ASSEMBLE(text) ASSEMBLE_FROM("8b", "8: " text)

/* With an entry in .eh_frame. The code that it gives starts at the text's label 7. */
#define ASSEMBLE_FUNCTION(text) ASSEMBLE_FROM("7b", ".cfi_startproc\n" text "\n.cfi_endproc")

#endif

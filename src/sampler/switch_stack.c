/*
 * makecontext() would do, but musl lacks it, and it takes a kilobyte of the stack that is short.
 * The frame pointer keeps the old stack, so debuggers and other profilers can unwind through this.
 */
#include "sampler/switch_stack.h"

#if defined(__x86_64__)
#define BODY                                                                                       \
    "push %rbp\n"                                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset %rbp, -16\n"                                                                      \
    "mov %rsp, %rbp\n"                                                                             \
    ".cfi_def_cfa_register %rbp\n"                                                                 \
    "mov %rdx, %rsp\n"                                                                             \
    "call *%rsi\n"                                                                                 \
    "leave\n"                                                                                      \
    ".cfi_def_cfa %rsp, 8\n"                                                                       \
    "ret\n"
#else
#define BODY                                                                                       \
    "stp x29, x30, [sp, -16]!\n"                                                                   \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset x29, -16\n"                                                                       \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    ".cfi_def_cfa_register x29\n"                                                                  \
    "mov sp, x2\n"                                                                                 \
    "blr x1\n"                                                                                     \
    "mov sp, x29\n"                                                                                \
    "ldp x29, x30, [sp], 16\n"                                                                     \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "ret\n"
#endif

__asm__(".pushsection midp_sampling, \"ax\", %progbits\n" /* as in base/hot.h */
        ".globl midp_call_on_stack\n"
        ".hidden midp_call_on_stack\n"
        ".type midp_call_on_stack, %function\n"
        ".balign 16\n"
        "midp_call_on_stack:\n"
        ".cfi_startproc\n" BODY ".cfi_endproc\n"
        ".size midp_call_on_stack, . - midp_call_on_stack\n"
        ".popsection");

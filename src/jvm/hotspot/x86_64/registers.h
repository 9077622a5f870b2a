/* Where x86-64 keeps a frame's pc, sp and fp: in a signal's context, and in HotSpot's frames. */
#ifndef MIDP_HOTSPOT_REGISTERS_H
#define MIDP_HOTSPOT_REGISTERS_H

#include <stdint.h>
#include <ucontext.h>

/* As instructions number them. */
/* clang-format off */
enum register_number {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    REGISTER_COUNT,
    NO_REGISTER = REGISTER_COUNT, RIP, /* only in an instruction's operands */
};
/* clang-format on */

/* What HotSpot uses them for. */
enum {
    SP = RSP,
    FP = RBP,
    RESULT = RAX,
    THREAD = R15,
    BCP = R13,        /* in the interpreter */
    CALLERS_SP = R13, /* on the way into the interpreter */
    CALLERS_SP_BEFORE_JDK_20 = R13,
    THROWING_PC = RDX /* on the way to an exception's handler */
};

/* In words from a frame's fp. cpu.h has the rest. */
enum {
    SLOT_LOCALS = -7, /* this and the next: of an interpreted frame, from JDK 9 on */
    SLOT_BCP = -8,
    SLOT_CALL_WRAPPER = -6, /* of an entry frame */
};

#define SCRATCH_REGISTERS (1U << RAX | 1U << RCX | 1U << RDX | 1U << RSI | 1U << RDI | 0xFU << R8)
#define FRAME_ALIGNMENT 16
#define RED_ZONE 128 /* bytes below sp that a signal leaves alone */

/* A callee's frame never overlaps its caller's here. */
static inline uintptr_t callers_sp_from(uintptr_t lowest, uintptr_t saved_sp)
{
    (void)lowest;
    return saved_sp;
}

/* Return addresses are not signed here. */
static inline uintptr_t without_signature(uintptr_t return_address)
{
    return return_address;
}

static inline unsigned register_of_dwarf(unsigned number)
{
    static const uint8_t first_eight[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
    return number < sizeof first_eight ? first_eight[number] : number;
}

/* All REGISTER_COUNT of them, in the kernel's order, and then the pc. */
static inline uintptr_t *interrupted_registers(void *ucontext)
{
    return (uintptr_t *)((ucontext_t *)ucontext)->uc_mcontext.gregs;
}

static inline uintptr_t interrupted_sp(const void *ucontext)
{
    return (uintptr_t)((const ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t *interrupted_pc(void *ucontext)
{
    return (uintptr_t *)&((ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RIP];
}

#endif

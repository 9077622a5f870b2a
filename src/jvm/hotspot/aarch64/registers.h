/* Where aarch64 keeps a frame's pc, sp and fp: in a signal's context, and in HotSpot's frames. */
#ifndef MIDP_HOTSPOT_REGISTERS_H
#define MIDP_HOTSPOT_REGISTERS_H

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* x0 to x30 have their own numbers. An instruction's 31 is either SP or ZERO. */
enum register_number {
    RESULT = 0,
    FP = 29,
    LR = 30,
    SP = 31,
    REGISTER_COUNT,
    ZERO = REGISTER_COUNT, /* this and the next: only in an instruction's operands */
    NO_REGISTER,
};

/* What HotSpot uses them for. */
enum {
    THREAD = 28,
    BCP = 22,        /* in the interpreter */
    CALLERS_SP = 19, /* on the way into the interpreter */
    CALLERS_SP_BEFORE_JDK_20 = 13,
    THROWING_PC = 3 /* on the way to an exception's handler */
};

/* In words from a frame's fp. cpu.h has the rest. */
enum {
    SLOT_LOCALS = -8, /* this and the next: of an interpreted frame, from JDK 9 on */
    SLOT_BCP = -9,
    SLOT_CALL_WRAPPER = -8, /* of an entry frame */
};

/*
 * x0 to x18 and lr, but for x12 and x13. A method's entry has the Method and the caller's sp in
 * those two, and calls Shenandoah's barrier, which keeps them. After any other call no code reads
 * them.
 */
#define SCRATCH_REGISTERS (0x7CFFFU | 1U << LR)
#define FRAME_ALIGNMENT 16
#define RED_ZONE 0 /* bytes below sp that a signal leaves alone */

#define MOST_OPERAND_BYTES ((uintptr_t)1 << 20) /* 65,535 operands, and the room around them */

/*
 * The caller's sp that an interpreted frame has saved, where nothing below `lowest` can be the
 * caller's. An interpreted caller's sp leaves room for all its operands, and its callee takes over
 * what is not in use.
 */
static inline uintptr_t callers_sp_from(uintptr_t lowest, uintptr_t saved_sp)
{
    return lowest - saved_sp < MOST_OPERAND_BYTES ? lowest : saved_sp;
}

/* A return address may be signed. The instruction is XPACLRI, a no-op on a CPU that cannot sign. */
static inline uintptr_t without_signature(uintptr_t return_address)
{
    register uintptr_t lr __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(lr));
    return lr;
}

static inline unsigned register_of_dwarf(unsigned number)
{
    return number;
}

/* All REGISTER_COUNT of them, and then the pc. */
static inline uintptr_t *interrupted_registers(void *ucontext)
{
    return (uintptr_t *)((char *)ucontext + offsetof(ucontext_t, uc_mcontext.regs));
}

static inline uintptr_t interrupted_sp(const void *ucontext)
{
    return ((const ucontext_t *)ucontext)->uc_mcontext.sp;
}

static inline uintptr_t *interrupted_pc(void *ucontext)
{
    return (uintptr_t *)&((ucontext_t *)ucontext)->uc_mcontext.pc;
}

#endif

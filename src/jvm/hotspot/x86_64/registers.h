/* Where x86-64 keeps a frame's pc, sp and fp: in a signal's context, and in HotSpot's frames. */
#ifndef MIDP_HOTSPOT_REGISTERS_H
#define MIDP_HOTSPOT_REGISTERS_H

#include <stdint.h>
#include <ucontext.h>

/* In words from a frame's fp. */
enum slot {
    SLOT_RETURN = 1,
    SLOT_CALLERS_FP = 0,
    SLOT_CALLERS_SP = -1, /* this and the next two: of an interpreted frame */
    SLOT_LAST_SP = -2,    /* 0 unless it is calling Java */
    SLOT_METHOD = -3,
    SLOT_CALL_WRAPPER = -6, /* of an entry frame */
};

#define FRAME_ALIGNMENT 16

static inline uintptr_t interrupted_sp(const void *ucontext)
{
    return (uintptr_t)((const ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t *interrupted_pc(void *ucontext)
{
    return (uintptr_t *)&((ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RIP];
}

#endif

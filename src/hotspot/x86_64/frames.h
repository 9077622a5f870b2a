/* The shape of HotSpot's frames on x86-64. */
#ifndef MIDP_HOTSPOT_FRAMES_H
#define MIDP_HOTSPOT_FRAMES_H

#include "hotspot/walk.h"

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

static inline struct frame caller_of_interpreted(uintptr_t fp)
{
    return (struct frame){peek_slot(fp, SLOT_RETURN), peek_slot(fp, SLOT_CALLERS_SP),
                          peek_slot(fp, SLOT_CALLERS_FP)};
}

/* For any other frame, which ends at `end` with its caller's fp and the return address. */
static inline struct frame caller_at(uintptr_t end)
{
    return (struct frame){peek_slot(end, -1), end, peek_slot(end, -2)};
}

#endif

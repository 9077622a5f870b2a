/* Frames as they are in the machine, which may have built or dropped parts of them. */
#ifndef MIDP_HOTSPOT_AHEAD_FRAMES_H
#define MIDP_HOTSPOT_AHEAD_FRAMES_H

#include "jvm/hotspot/frames.h"
#include "jvm/hotspot/machine.h"

static inline uintptr_t slot_in(const struct machine *machine, uintptr_t base, intptr_t slot)
{
    return load_from_stack(machine, base + (uintptr_t)(slot * WORD));
}

/* Frames are aligned. So sp is not while only a return address is on top, if calls push one. */
static inline bool is_aligned(const struct machine *machine)
{
    return machine->now.of[SP] % FRAME_ALIGNMENT == 0;
}

static inline struct frame frame_now(const struct machine *machine)
{
    return (struct frame){machine->now.pc, machine->now.of[SP], machine->now.of[FP]};
}

/* As caller_at(). */
static inline struct frame caller_beyond(const struct machine *machine, uintptr_t end)
{
    return (struct frame){code_address(slot_in(machine, end, -1)), end, slot_in(machine, end, -2)};
}

#endif

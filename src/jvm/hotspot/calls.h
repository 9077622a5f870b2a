/* How calls, returns and branches look on this CPU. Each is in its folder. Signal-safe. */
#ifndef MIDP_HOTSPOT_CALLS_H
#define MIDP_HOTSPOT_CALLS_H

#include "jvm/hotspot/frames.h"
#include "jvm/hotspot/machine.h"

/* The caller of code that has no frame, as at its first instruction. */
struct frame midp_caller_without_frame(const struct machine *machine);

/* Whether a compiled method still has its frame, when `move` has left its code or is stuck. */
bool midp_has_kept_frame(const struct machine *machine, enum move move);

/* Whether a stub that has dropped its frame, and jumps, leaves a return address as a call would. */
bool midp_passes_return_address(const struct machine *machine, struct range stub);

/* The target of a conditional branch that ends at `pc` and could lead to a slow path, or 0. */
uintptr_t midp_target_of_branch_before(uintptr_t pc);

/* The target of a direct call that ends at `pc`, or 0. */
uintptr_t midp_target_of_call_before(uintptr_t pc);

/* False if the machine's last return, in a library, is one that no thread can make. */
bool midp_is_sound_return(const struct machine *machine);

/* Whether the instruction is one with which a C compiler fills the gap between two functions. */
bool midp_is_padding(uintptr_t pc);

/*
 * The offset of JavaThread::_cont_entry if the code at `pc` starts by loading sp from there, or
 * else 0. The return barrier does: a frame returns to it when its caller is in the heap.
 */
uintptr_t midp_entry_field_loaded_at(uintptr_t pc);

#endif

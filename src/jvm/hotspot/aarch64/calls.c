/* On aarch64 a call leaves its return address in lr, and sp is aligned with or without a frame. */
#include "jvm/hotspot/calls.h"

#include "jvm/hotspot/aarch64/decode.h"

#include <sys/syscall.h>

struct frame midp_caller_without_frame(const struct machine *machine)
{
    const uintptr_t *registers = machine->now.of;
    return (struct frame){code_address(registers[LR]), registers[SP], registers[FP]};
}

/*
 * A jump through a table or a pointer stays within the method, so the frame is kept. A jump to a
 * stub or to an exception's handler is made without a frame. The two jumps to a stub that do keep
 * one are handled elsewhere: C1's that releases a monitor in machine.c, and that of Object.wait()
 * in compiled_top.c.
 */
bool midp_has_kept_frame(const struct machine *machine, enum move move)
{
    (void)machine;
    return move == MOVE_TO_TABLE || move == MOVE_TO_POINTER;
}

/* A stub that has not restored lr has the return address of its own last call there. */
bool midp_passes_return_address(const struct machine *machine, struct range stub)
{
    const uintptr_t lr = code_address(machine->now.of[LR]);
    return is_known(lr) && !range_has(stub, lr);
}

static struct instruction instruction_before(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc - INSTRUCTION_BYTES, &decoded);
    return decoded;
}

/* A jump counts too: HotSpot often has the opposite branch skip a jump to the slow path. */
uintptr_t midp_target_of_branch_before(uintptr_t pc)
{
    const struct instruction last = instruction_before(pc);
    return last.operation == BRANCH || last.operation == JUMP ? last.immediate : 0;
}

uintptr_t midp_target_of_call_before(uintptr_t pc)
{
    const struct instruction decoded = instruction_before(pc);
    return decoded.operation == CALL ? decoded.immediate : 0;
}

/* Only a signal's handler returns to where no call is. */
bool midp_is_sound_return(const struct machine *machine)
{
    if (instruction_before(machine->now.pc).operation == CALL)
        return true;
    struct instruction next;
    midp_decode(machine->now.pc, &next);
    return next.operation == ADD && next.first == ZERO && next.immediate == SYS_rt_sigreturn;
}

/* Padding need not be known here: a call makes lr unknown, so the next function cannot return. */
bool midp_is_padding(uintptr_t pc)
{
    (void)pc;
    return false;
}

uintptr_t midp_entry_field_loaded_at(uintptr_t pc)
{
    struct instruction load, move;
    midp_decode(pc, &load);
    midp_decode(pc + INSTRUCTION_BYTES, &move);
    return load.operation == LOAD && load.first == THREAD && move.operation == ADD &&
                   move.target == SP && move.first == load.target
               ? load.immediate
               : 0;
}

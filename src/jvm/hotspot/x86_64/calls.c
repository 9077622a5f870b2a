/* On x86-64 a call pushes its return address, which puts sp out of line until the frame is made. */
#include "jvm/hotspot/calls.h"

#include "jvm/hotspot/ahead_frames.h"
#include "jvm/hotspot/x86_64/decode.h"

#define FAR_BRANCHES IN_MAP(1, 0x80) /* the first of 16 opcodes */
#define FAR_BRANCH_BYTES 6
#define CALL_OPCODE 0xE8
#define CALL_BYTES 5
#define LOAD_OPCODE 0x8B
#define NOP_OPCODE 0x90
#define LONG_NOP_OPCODE IN_MAP(1, 0x1F)

struct frame midp_caller_without_frame(const struct machine *machine)
{
    const uintptr_t sp = machine->now.of[SP];
    return (struct frame){slot_in(machine, sp, 0), sp + WORD, machine->now.of[FP]};
}

bool midp_has_kept_frame(const struct machine *machine, enum move move)
{
    (void)move;
    return is_aligned(machine);
}

bool midp_passes_return_address(const struct machine *machine, struct range stub)
{
    (void)stub;
    return !is_aligned(machine);
}

uintptr_t midp_target_of_branch_before(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc - FAR_BRANCH_BYTES, &decoded);
    return decoded.opcode >> 4 == FAR_BRANCHES >> 4 && decoded.next == pc
               ? pc + (uintptr_t)decoded.immediate
               : 0;
}

uintptr_t midp_target_of_call_before(uintptr_t pc)
{
    return peek8(pc - CALL_BYTES) == CALL_OPCODE ? pc + (uintptr_t)peek32(pc - sizeof(int32_t)) : 0;
}

/* Only a function that calls none may have been called with the stack out of line. */
bool midp_is_sound_return(const struct machine *machine)
{
    return !machine->now.has_called || is_aligned(machine);
}

bool midp_is_padding(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded.opcode == NOP_OPCODE || decoded.opcode == LONG_NOP_OPCODE;
}

uintptr_t midp_entry_field_loaded_at(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded.opcode == LOAD_OPCODE && decoded.reg == SP && decoded.base == THREAD
               ? (uintptr_t)decoded.displacement
               : 0;
}

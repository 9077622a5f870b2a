/*
 * A C compiler puts nothing after a call that never returns, such as one of abort(). A path that
 * skips such a call runs on into another function, and takes some other word for a return address.
 * The checks here tell such a path from a real one.
 */
#include "jvm/hotspot/x86_64/library_code.h"

#include "jvm/hotspot/eh_frame.h"
#include "jvm/hotspot/x86_64/ahead_frames.h"
#include "jvm/hotspot/x86_64/decode.h"

#define CALL_OPCODE 0xE8
#define CALL_BYTES 5
#define NOP_OPCODE 0x90
#define LONG_NOP_OPCODE IN_MAP(1, 0x1F)

static bool is_padding(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded.opcode == NOP_OPCODE || decoded.opcode == LONG_NOP_OPCODE;
}

/* The stack is full of old return addresses of that sort. No library returns to one. */
static bool follows_call_within_java(const struct layout *layout, uintptr_t pc)
{
    return code_heap_of(layout, pc) && peek8(pc - CALL_BYTES) == CALL_OPCODE &&
           code_heap_of(layout, pc + (uintptr_t)peek32(pc - sizeof(int32_t)));
}

static enum move check_return(const struct layout *layout, struct lookahead *ahead)
{
    struct registers *now = &ahead->machine.now;
    /* Only a function that calls none may have been called with the stack out of line. */
    if (!is_known(now->pc) || (now->has_called && !is_aligned(&ahead->machine)) ||
        follows_call_within_java(layout, now->pc))
        return MOVE_NOWHERE;
    now->of[RAX] = RESULT_OF_CALL; /* the thread may take another path to another result */
    midp_settle(ahead);
    return MOVE_RETURN;
}

enum move midp_advance_in_library(const struct layout *layout, struct lookahead *ahead)
{
    const enum move move = midp_advance(ahead, UINTPTR_MAX);
    if (move == MOVE_RETURN)
        return check_return(layout, ahead);
    /* Padding mostly follows a call that never returns. */
    return is_stuck(move) || (move == MOVE_CALL && is_padding(ahead->machine.now.pc)) ? MOVE_NOWHERE
                                                                                      : move;
}

bool midp_return_by_table(const struct jvm *jvm, struct lookahead *ahead)
{
    static const uint8_t by_dwarf_number[REGISTER_COUNT] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
                                                            R8,  R9,  R10, R11, R12, R13, R14, R15};
    struct machine *machine = &ahead->machine;
    struct registers *now = &machine->now;
    struct unwind_rule rule;
    *now = ahead->settled;
    if (code_heap_of(&jvm->layout, now->pc) ||
        !midp_find_unwind_rule(jvm->libraries, now->pc, &rule) || rule.base >= REGISTER_COUNT ||
        !rule.saved_at[rule.return_address])
        return false;
    const uintptr_t sp = now->of[by_dwarf_number[rule.base]] + (uintptr_t)rule.offset;
    if (sp <= now->of[SP] || !range_has(machine->stack, sp))
        return false;
    forget_scratch_registers(now);
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (rule.saved_at[i])
            now->of[by_dwarf_number[i]] =
                load_from_stack(machine, sp + (uintptr_t)rule.saved_at[i]);
    }
    now->pc = load_from_stack(machine, sp + (uintptr_t)rule.saved_at[rule.return_address]);
    now->of[SP] = sp;
    return check_return(&jvm->layout, ahead) == MOVE_RETURN;
}

/*
 * A C compiler puts nothing after a call that never returns, such as one of abort(). A path that
 * skips such a call runs on into another function, and takes some other word for a return address.
 * The checks here tell such a path from a real one.
 */
#include "jvm/hotspot/x86_64/library_code.h"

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
    now->of[RAX] = RESULT_OF_CALL; /* that of this path need not be the real one's */
    midp_settle(ahead);
    return MOVE_RETURN;
}

enum move midp_advance_in_library(const struct layout *layout, struct lookahead *ahead)
{
    struct machine *machine = &ahead->machine;
    const enum move move = midp_advance(ahead, UINTPTR_MAX);
    if ((move == MOVE_TO_POINTER || move == MOVE_TO_RESULT) && !is_aligned(machine)) {
        machine->now.pc = caller_on_top(machine).pc;
        machine->now.of[SP] += WORD;
        return check_return(layout, ahead);
    }
    if (move == MOVE_RETURN)
        return check_return(layout, ahead);
    /* Padding mostly follows a call that never returns, so the other paths come first. */
    if (move == MOVE_CALL && ahead->untaken_count > 0 && is_padding(machine->now.pc))
        return MOVE_NOWHERE;
    return is_stuck(move) ? MOVE_NOWHERE : move;
}

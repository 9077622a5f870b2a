/*
 * A C compiler puts nothing after a call that never returns, such as one of abort(). A path that
 * skips such a call runs on into another function, and takes some other word for a return address.
 * The checks here tell such a path from a real one.
 */
#include "jvm/hotspot/library_code.h"

#include "jvm/hotspot/calls.h"
#include "jvm/hotspot/eh_frame.h"

/* The stack is full of old return addresses of that sort. No library returns to one. */
static bool follows_call_within_java(const struct layout *layout, uintptr_t pc)
{
    return code_heap_of(layout, pc) && code_heap_of(layout, midp_target_of_call_before(pc));
}

static enum move check_return(const struct layout *layout, struct lookahead *ahead)
{
    struct registers *now = &ahead->machine.now;
    if (!is_known(now->pc) || !midp_is_sound_return(&ahead->machine) ||
        follows_call_within_java(layout, now->pc))
        return MOVE_NOWHERE;
    /* The thread may take another path, to another result and other leftovers. */
    if (code_heap_of(layout, now->pc))
        forget_registers(now, SCRATCH_REGISTERS);
    now->of[RESULT] = RESULT_OF_CALL;
    midp_settle(ahead);
    return MOVE_RETURN;
}

enum move midp_advance_in_library(const struct layout *layout, struct lookahead *ahead)
{
    const enum move move = midp_advance(ahead, UINTPTR_MAX);
    if (move == MOVE_RETURN)
        return check_return(layout, ahead);
    /* Padding mostly follows a call that never returns. */
    return is_stuck(move) || (move == MOVE_CALL && midp_is_padding(ahead->machine.now.pc))
               ? MOVE_NOWHERE
               : move;
}

/* What the caller, whose sp is `sp`, will find in the register that has this number in DWARF. */
static uintptr_t saved_value(const struct machine *machine, const struct unwind_rule *rule,
                             uintptr_t sp, unsigned number)
{
    if (rule->saved_at[number])
        return load_from_stack(machine, sp + (uintptr_t)rule->saved_at[number]);
    return number < REGISTER_COUNT ? machine->now.of[register_of_dwarf(number)] : UNKNOWN;
}

bool midp_return_by_table(const struct jvm *jvm, struct lookahead *ahead)
{
    struct machine *machine = &ahead->machine;
    struct registers *now = &machine->now;
    struct unwind_rule rule;
    *now = ahead->settled;
    if (code_heap_of(&jvm->layout, now->pc) ||
        !midp_find_unwind_rule(jvm->libraries, now->pc, &rule) || rule.base >= REGISTER_COUNT)
        return false;
    const uintptr_t sp = now->of[register_of_dwarf(rule.base)] + (uintptr_t)rule.offset;
    const bool has_saved_pc = rule.saved_at[rule.return_address] != 0;
    if (sp < now->of[SP] + has_saved_pc || !range_has(machine->stack, sp))
        return false;
    now->pc = code_address(saved_value(machine, &rule, sp, rule.return_address));
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        now->of[register_of_dwarf(i)] = saved_value(machine, &rule, sp, i);
    /* The link register goes too: a stale one could lead to the same function for ever. */
    forget_registers(now, SCRATCH_REGISTERS);
    now->of[SP] = sp;
    return check_return(&jvm->layout, ahead) == MOVE_RETURN;
}

#include "jvm/hotspot/compiled_top.h"

#include "base/hot.h"
#include "jvm/hotspot/ahead_frames.h"
#include "jvm/hotspot/calls.h"
#include "jvm/hotspot/unwind.h"

/* Where the thread is, and what the debug information says of that. */
struct top {
    struct blob blob;
    struct frame frame;
    struct site site; /* a wrapper has none */
};

static IN_SAMPLING struct site site_from(const struct layout *layout, struct blob blob,
                                         uintptr_t pc)
{
    return blob.kind == BLOB_COMPILED ? midp_find_site(layout, blob.address, pc)
                                      : (struct site){.pc = 0};
}

/*
 * A slow path, such as a collector's barrier, comes after the method's body and has no site. It
 * ends with a jump to just after the branch that has led to it, and belongs to that branch.
 */
static void follow_slow_path(const struct layout *layout, const struct lookahead *ahead,
                             struct top *top)
{
    const uintptr_t end_of_jump = ahead->operand, target = ahead->machine.now.pc;
    const bool has_met_site = top->site.pc >= top->frame.pc && top->site.pc <= end_of_jump;
    if (end_of_jump <= top->frame.pc || target >= top->frame.pc || has_met_site)
        return;
    const uintptr_t start = midp_target_of_branch_before(target);
    if (start > target && start <= top->frame.pc)
        top->site = is_in_prologue(layout, top->blob, target)
                        ? (struct site){.pc = 0}
                        : site_from(layout, top->blob, target);
}

/*
 * Runs ahead until it is known where the frame ends. A site is never inside one of the compiler's
 * operations, and each of those pops what it has pushed. So the frame is whole at the next site.
 */
static IN_SAMPLING bool find_caller(const struct layout *layout, struct lookahead *ahead,
                                    struct top *top, struct frame *caller)
{
    const struct machine *machine = &ahead->machine;
    const struct registers *now = &machine->now;
    const struct blob blob = top->blob;
    uintptr_t next_site = top->site.pc;
    for (bool has_jumped = false;;) {
        if (has_jumped || next_site == now->pc)
            next_site = site_from(layout, blob, now->pc + 1).pc;
        const enum move move = midp_advance(ahead, next_site > now->pc ? next_site : UINTPTR_MAX);
        has_jumped = move == MOVE_JUMP || move == MOVE_NOWHERE;
        if (move == MOVE_NOWHERE) {
            if (!midp_backtrack(ahead))
                return false;
            continue;
        }
        if (move == MOVE_RETURN) {
            *caller = frame_now(machine);
            return true;
        }
        const bool is_at_site = !has_jumped && now->pc == next_site && is_aligned(machine);
        const bool has_left =
            is_stuck(move) || now->pc < blob.address || is_past_code(layout, blob, now->pc);
        if (is_at_site || has_left) {
            *caller = is_at_site || midp_has_kept_frame(machine, move)
                          ? caller_beyond(machine, now->of[SP] + frame_size(layout, blob))
                          : midp_caller_without_frame(machine);
            return true;
        }
        if (has_jumped)
            follow_slow_path(layout, ahead, top);
    }
}

/* What is inlined runs only inside the frame. */
static IN_SAMPLING bool add_methods(struct walk *walk, const struct top *top, bool has_frame)
{
    const struct layout *layout = walk->layout;
    const struct blob blob = top->blob;
    const struct site site = top->site;
    if (blob.kind == BLOB_NATIVE) {
        midp_add_native(walk, method_of(layout, blob));
        return true;
    }
    const bool is_entering = is_in_prologue(layout, blob, top->frame.pc);
    walk->is_leaf_inexact = has_frame && !is_entering && site.pc != top->frame.pc &&
                            midp_has_only_safepoints(layout, blob.address);
    if (is_entering || !site.scope) {
        add_entered(walk, blob);
        return true;
    }
    if (!has_frame || walk->is_leaf_inexact)
        return midp_add_compiled(walk, blob, site.scope, true);
    return midp_add_from_memo(walk, site.pc, top->frame.sp) || midp_add_site(walk, blob, site);
}

IN_SAMPLING bool midp_walk_from_compiled(struct walk *walk, struct lookahead *ahead,
                                         struct blob blob, enum move arrival)
{
    const struct machine *machine = &ahead->machine;
    const struct frame frame = frame_now(machine);
    const uintptr_t size = frame_size(walk->layout, blob);
    /* A site covers what ends at it. A timer's signal comes after the instruction that was slow. */
    struct top top = {blob, frame, site_from(walk->layout, blob, frame.pc)};
    struct frame caller;
    if (arrival == MOVE_RETURN || arrival == MOVE_JUMP)
        midp_settle(ahead);
    /* A jump may lead to C1's entry for OSR, which has a site but no frame yet. */
    if (arrival == MOVE_RETURN && top.site.pc == frame.pc)
        caller = caller_beyond(machine, frame.sp + size);
    else if (!find_caller(walk->layout, ahead, &top, &caller))
        return false;
    /* Object.wait() has frozen this frame, and its wrapper jumps to the stub that drops it. */
    if (machine->now.pc != caller.pc && range_has(walk->jvm->continuations.stubs, machine->now.pc))
        return midp_unwind_thawing(walk, frame.sp);
    return add_methods(walk, &top, frame.sp + size <= caller.sp) && midp_unwind(walk, caller, true);
}

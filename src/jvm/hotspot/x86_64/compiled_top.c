#include "jvm/hotspot/x86_64/compiled_top.h"

#include "base/hot.h"
#include "jvm/hotspot/unwind.h"
#include "jvm/hotspot/x86_64/ahead_frames.h"

/*
 * Runs ahead until it is known where the frame ends. A site is never inside one of the compiler's
 * operations, and each of those pops what it has pushed. So the frame is whole at the next site.
 * `site` is the first at or after the pc; a wrapper has none.
 */
static IN_SAMPLING bool find_caller(const struct layout *layout, struct lookahead *ahead,
                                    struct blob blob, struct site site, struct frame *caller)
{
    const struct machine *machine = &ahead->machine;
    const struct registers *now = &machine->now;
    for (bool has_jumped = false;;) {
        if (blob.kind == BLOB_COMPILED && (has_jumped || site.pc == now->pc))
            site = midp_find_site(layout, blob.address, now->pc + 1);
        const enum move move = midp_advance(ahead, site.pc > now->pc ? site.pc : UINTPTR_MAX);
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
        const bool is_at_site = !has_jumped && now->pc == site.pc && is_aligned(machine);
        const bool has_left =
            is_stuck(move) || now->pc < blob.address || is_past_code(layout, blob, now->pc);
        if (is_at_site || has_left) {
            *caller = is_aligned(machine)
                          ? caller_beyond(machine, now->of[SP] + frame_size(layout, blob))
                          : caller_on_top(machine);
            return true;
        }
    }
}

/* What is inlined runs only inside the frame. */
static IN_SAMPLING bool add_methods(struct walk *walk, struct blob blob, struct site site,
                                    struct frame frame, bool has_frame)
{
    const struct layout *layout = walk->layout;
    if (blob.kind == BLOB_NATIVE) {
        midp_add_native(walk, method_of(layout, blob));
        return true;
    }
    const bool is_entering = is_in_prologue(layout, blob, frame.pc);
    walk->is_leaf_inexact = has_frame && !is_entering && site.pc != frame.pc &&
                            midp_has_only_safepoints(layout, blob.address);
    if (is_entering || !site.scope) {
        add_frame(walk, method_of(layout, blob), 0, compiler_of(layout, blob.address));
        return true;
    }
    if (!has_frame || walk->is_leaf_inexact)
        return midp_add_compiled(walk, blob, site.scope, true);
    return midp_add_from_memo(walk, site.pc, frame.sp) || midp_add_site(walk, blob, site);
}

IN_SAMPLING bool midp_walk_from_compiled(struct walk *walk, struct lookahead *ahead,
                                         struct blob blob, bool has_returned)
{
    const struct machine *machine = &ahead->machine;
    const struct frame frame = frame_now(machine);
    const uintptr_t size = frame_size(walk->layout, blob);
    /* A site covers what ends at it. A timer's signal comes after the instruction that was slow. */
    const struct site site = blob.kind == BLOB_COMPILED
                                 ? midp_find_site(walk->layout, blob.address, frame.pc)
                                 : (struct site){.pc = 0};
    struct frame caller;
    if (has_returned && site.pc == frame.pc)
        caller = caller_beyond(machine, frame.sp + size);
    else if (!find_caller(walk->layout, ahead, blob, site, &caller))
        return false;
    /* Object.wait() has frozen this frame, and its wrapper jumps to the stub that drops it. */
    if (machine->now.pc != caller.pc && range_has(walk->jvm->continuations.stubs, machine->now.pc))
        return midp_unwind_thawing(walk, frame.sp);
    return add_methods(walk, blob, site, frame, frame.sp + size <= caller.sp) &&
           midp_unwind(walk, caller, true);
}

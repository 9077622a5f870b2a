/*
 * Finding the top frame from the registers.
 *
 * At most instructions nothing says where the frame ends. So the model of machine.h runs ahead of
 * the thread, through stubs and libraries, to a point where one of the JVM's own rules holds:
 *
 *   in compiled code    a site of the debug information: the frame is whole
 *                       a return, or a jump elsewhere: the frame has gone
 *   in the interpreter  a jump to the next bytecode, a call of the JVM, `leave`: fp is the frame
 *   in a stub           a call of the JVM: the anchor has the stub's frame
 *                       a jump to a method: the return address is where a call leaves it
 *                       a jump to an exception's handler: the throwing pc is in a register
 *                       the return from Java to the JVM, or the thawing of a continuation
 *
 * fp alone is never trusted. Compiled code does not keep it, and a walk from an older frame's
 * would reach the bottom, having silently skipped all that lies between.
 */
#include "jvm/hotspot/top_frame.h"

#include "base/hot.h"
#include "jvm/hotspot/ahead_frames.h"
#include "jvm/hotspot/calls.h"
#include "jvm/hotspot/compiled_top.h"
#include "jvm/hotspot/library_code.h"
#include "jvm/hotspot/method.h"
#include "jvm/hotspot/unwind.h"

#define FRAME_WITH_WRAPPER_BYTES 320 /* more than that of JavaCalls::call_helper() */

enum progress {
    GOING_ON,
    DEAD_END, /* of this path */
    WALKED,
    FAILED,
};

struct search {
    struct walk *walk;
    struct lookahead ahead;
    enum move move;                /* that has led to the machine's pc */
    uintptr_t first_fp, first_bcp; /* where the signal came */
};

static enum progress walked_if(bool has_walked)
{
    return has_walked ? WALKED : FAILED;
}

/* Only a compiled caller is found by its sp. Below any other, the arguments are moved about. */
static bool unwind_from_caller(struct walk *walk, struct frame caller)
{
    if (range_has(walk->layout->interpreter, caller.pc) ||
        caller.pc == walk->layout->call_stub_return_address)
        caller.sp = walk->stack.start;
    return midp_unwind(walk, caller, true);
}

/* The anchor's sp as the machine has it, which may be UNKNOWN. */
static uintptr_t anchors_sp(const struct search *search)
{
    const struct layout *layout = search->walk->layout;
    return load_word(&search->ahead.machine,
                     search->walk->thread + layout->thread.anchor + layout->anchor.sp);
}

static IN_SAMPLING bool walk_from_interpreted(struct search *search, uintptr_t fp)
{
    struct walk *walk = search->walk;
    const struct machine *machine = &search->ahead.machine;
    /* Around a call of Java, the register is not the bcp. A new frame's bcp is at its start. */
    const uintptr_t bcp =
        fp == search->first_fp && peek_slot(fp, SLOT_LAST_SP) == 0 ? search->first_bcp : 0;
    const uintptr_t saved_bcp = slot_in(machine, fp, walk->layout->bcp_slot);
    const struct frame caller = {
        code_address(slot_in(machine, fp, SLOT_RETURN)),
        callers_sp_from(walk->stack.start, slot_in(machine, fp, SLOT_CALLERS_SP)),
        slot_in(machine, fp, SLOT_CALLERS_FP)};
    const uintptr_t method = slot_in(machine, fp, SLOT_METHOD);
    /*
     * `fp` may be that of a collector's barrier. Such a frame has a saved register in place of the
     * caller's sp, and below that perhaps the Method and bcp of an older frame.
     */
    const bool has_saved_pointer = is_known(saved_bcp) && saved_bcp > UINT16_MAX;
    const bool is_of_method = range_has(machine->stack, caller.sp) &&
                              (has_saved_pointer || midp_method_read(walk->layout, method, false,
                                                                     &(struct method){.lines = 0}));
    if (is_of_method &&
        midp_add_interpreted(walk, method, bcp, is_known(saved_bcp) ? saved_bcp : 0) &&
        unwind_from_caller(walk, caller))
        return true;
    forget_frames_from(walk, 0);
    return false;
}

/* ---- Leaving for other code ---- */

/* The interpreter and the adapters may have made room below the caller's sp. */
static enum progress at_jump_to_method(struct search *search, bool has_callers_sp)
{
    const struct machine *machine = &search->ahead.machine;
    struct frame caller = midp_caller_without_frame(machine);
    const uintptr_t callers_sp = machine->now.of[search->walk->layout->callers_sp_register];
    if (has_callers_sp && range_has(search->walk->stack, callers_sp))
        caller.sp = callers_sp;
    return walked_if(unwind_from_caller(search->walk, caller));
}

static enum progress at_jump_to_handler(struct search *search)
{
    struct frame frame = frame_now(&search->ahead.machine);
    frame.pc = code_address(search->ahead.machine.now.of[THROWING_PC]);
    if (!is_known(frame.pc))
        return DEAD_END;
    /* That frame may be only in the machine, and the stack have an older one in its place. */
    if (range_has(search->walk->layout->interpreter, frame.pc))
        return walked_if(walk_from_interpreted(search, frame.fp));
    return walked_if(unwind_from_caller(search->walk, frame));
}

/* ---- In the interpreter ---- */

static enum progress in_interpreter(struct search *search)
{
    const struct machine *machine = &search->ahead.machine;
    const struct registers *now = &machine->now;
    switch (search->move = midp_advance(&search->ahead, UINTPTR_MAX)) {
    case MOVE_TO_TABLE:
        return walked_if(walk_from_interpreted(search, now->of[FP]));
    case MOVE_CALL: /* of the JVM, which may never return; or of its own code, on the way there */
        if (!anchors_sp(search) &&
            !range_has(search->walk->layout->interpreter, search->ahead.operand))
            return GOING_ON;
        return walked_if(walk_from_interpreted(search, now->of[FP]));
    case MOVE_LEAVE: /* which may also end the frame of a collector's barrier */
        return walk_from_interpreted(search, search->ahead.operand) ? WALKED : GOING_ON;
    case MOVE_TO_POINTER:
        /* The frame is still the top one if it is about to call, with a return address from a
         * table, or if it goes where the JVM has told it to. */
        if (!is_known(midp_caller_without_frame(machine).pc) || now->has_called)
            return walked_if(walk_from_interpreted(search, now->of[FP]));
        return at_jump_to_method(search, true);
    case MOVE_TO_RESULT: /* no pc is needed while the handler is in the same frame */
        if (!is_known(now->of[THROWING_PC]) && walk_from_interpreted(search, now->of[FP]))
            return WALKED;
        return at_jump_to_handler(search);
    case MOVE_RETURN: /* from a call of the JVM. Only a `hlt` follows one that always throws */
        if (range_has(search->walk->layout->interpreter, now->pc) &&
            walk_from_interpreted(search, now->of[FP]))
            return WALKED;
        midp_settle(&search->ahead);
        return GOING_ON;
    default:
        return is_stuck(search->move) ? DEAD_END : GOING_ON;
    }
}

/* ---- In a stub ---- */

static enum progress in_stub(struct search *search, struct blob blob)
{
    struct walk *walk = search->walk;
    struct machine *machine = &search->ahead.machine;
    /* The stubs after a method's code call only to push a pc. */
    machine->enters_calls = blob.kind == BLOB_COMPILED;
    search->move = midp_advance(&search->ahead, UINTPTR_MAX);
    machine->enters_calls = false;

    /* A stub that calls the JVM says how large its frame is. */
    const intptr_t size = blob.kind == BLOB_STUB ? (intptr_t)frame_size(walk->layout, blob) : 0;
    switch (search->move) {
    case MOVE_CALL:
        if (size <= 0 || !anchors_sp(search) || !is_known(anchors_sp(search)))
            return GOING_ON;
        return walked_if(
            midp_unwind(walk, caller_beyond(machine, anchors_sp(search) + (uintptr_t)size), false));
    case MOVE_RETURN:
        midp_settle(&search->ahead);
        /* A stub with oop maps returns to a whole frame, but may have moved that frame's pc. If it
         * has had a virtual thread's frames frozen, it returns to the stub that drops them. */
        if (size <= 0 || !peek(blob.address + walk->layout->blob.oop_maps) ||
            range_has(walk->jvm->continuations.stubs, machine->now.pc))
            return GOING_ON;
        return walked_if(midp_unwind(walk, frame_now(machine), false));
    case MOVE_TO_POINTER:
    case MOVE_TO_RESULT:
        /* As when the stub has had the JVM resolve a call. */
        if (size > 0 && midp_passes_return_address(machine, extent_of(walk->layout, blob)))
            return at_jump_to_method(search, false);
        if (search->move == MOVE_TO_RESULT)
            return at_jump_to_handler(search);
        return blob.kind == BLOB_STUB ? DEAD_END
                                      : at_jump_to_method(search, blob.kind == BLOB_ADAPTER);
    default:
        return is_stuck(search->move) ? DEAD_END : GOING_ON;
    }
}

static bool walk_from_call_stub(struct walk *walk, const struct machine *machine)
{
    const uintptr_t wrapper = slot_in(machine, machine->now.of[FP], SLOT_CALL_WRAPPER);
    return is_call_wrapper(walk, wrapper) &&
           midp_unwind_anchor(walk, wrapper + walk->layout->call_wrapper.anchor);
}

/* ---- In any code ---- */

static void start_here(struct search *search)
{
    search->first_fp = search->ahead.machine.now.of[FP];
    search->first_bcp = search->ahead.machine.now.of[BCP];
}

static enum progress in_library(struct search *search)
{
    search->move = midp_advance_in_library(search->walk->layout, &search->ahead);
    if (search->move == MOVE_SIGRETURN) {
        midp_settle(&search->ahead);
        start_here(search);
    }
    return search->move == MOVE_NOWHERE ? DEAD_END : GOING_ON;
}

static IN_SAMPLING enum progress go_on(struct search *search)
{
    struct walk *walk = search->walk;
    const struct layout *layout = walk->layout;
    const struct continuations *continuations = &walk->jvm->continuations;
    const struct machine *machine = &search->ahead.machine;
    const uintptr_t pc = machine->now.pc;
    if (range_has(layout->interpreter, pc))
        return in_interpreter(search);
    if (range_has(continuations->stubs, pc))
        return walked_if(midp_unwind_thawing(walk, walk->stack.start));
    if (pc == layout->call_stub_return_address)
        return walked_if(walk_from_call_stub(walk, machine));

    const struct blob blob = midp_find_blob(layout, pc);
    if (blob.kind == BLOB_NONE)
        return in_library(search);
    /* Continuation.doYield() returns to the caller of enterSpecial, so it counts as a stub. */
    if (blob.kind == BLOB_NATIVE && method_of(layout, blob) == continuations->do_yield)
        return in_stub(search, (struct blob){blob.address, BLOB_STUB});
    /* A method handle's linker has no frame. */
    if (!is_java(blob) || frame_size(layout, blob) == 0 || is_past_code(layout, blob, pc))
        return in_stub(search, blob);
    if (search->move == MOVE_JUMP && (!is_aligned(machine) || is_in_prologue(layout, blob, pc + 1)))
        return at_jump_to_method(search, false);
    return walked_if(midp_walk_from_compiled(walk, &search->ahead, blob, search->move));
}

IN_SAMPLING bool midp_walk_from_registers(struct walk *walk, const void *ucontext)
{
    const uintptr_t sp = interrupted_sp(ucontext);
    if (!range_has(walk->stack, sp))
        return false;
    /* What lies below is no longer part of any frame, and its lowest pages are the JVM's guard. */
    walk->stack = (struct range){sp, walk->stack.start + walk->stack.size - sp};
    struct search search; /* not zeroed, since that would touch all its cache lines */
    search.walk = walk;
    search.move = MOVE_ON;
    midp_lookahead_start(&search.ahead, ucontext, walk->stack, walk->thread);
    start_here(&search);
    for (;;) {
        const enum progress progress = go_on(&search);
        if (progress == DEAD_END && midp_backtrack(&search.ahead))
            search.move = MOVE_JUMP;
        else if (progress == DEAD_END && midp_return_by_table(walk->jvm, &search.ahead))
            search.move = MOVE_RETURN;
        else if (progress != GOING_ON)
            return progress == WALKED;
    }
}

/* A wrapper that has saved no anchor is of a thread's first call of Java, and leads to no frame. */
static bool is_wrapper_with_anchor(const struct walk *walk, uintptr_t address, uintptr_t sp)
{
    const struct layout *layout = walk->layout;
    if (address <= sp || !is_call_wrapper(walk, address))
        return false;
    const uintptr_t saved_sp = peek(address + layout->call_wrapper.anchor + layout->anchor.sp);
    return saved_sp > address && range_has(walk->stack, saved_sp);
}

bool midp_has_call_wrapper_at_hand(const struct walk *walk, const void *ucontext)
{
    const uintptr_t *registers = interrupted_registers((void *)ucontext);
    const uintptr_t sp = interrupted_sp(ucontext);
    for (int i = 0; i < REGISTER_COUNT; i++) {
        if (is_wrapper_with_anchor(walk, registers[i], sp))
            return true;
    }
    /* Where the wrapper's destructor is inlined, no register need point to it. */
    for (uintptr_t at = sp; at < sp + FRAME_WITH_WRAPPER_BYTES; at += WORD) {
        if (is_wrapper_with_anchor(walk, at, sp))
            return true;
    }
    return false;
}

/*
 * Finding the top frame from the registers, on x86-64.
 *
 * At most instructions nothing says where the frame ends. So the model of machine.h runs ahead of
 * the thread, through stubs and libraries, to the first point where one of the JVM's own rules
 * holds:
 *
 *   in compiled code    a site of the debug information: the frame is whole
 *                       a return, or a jump elsewhere: the frame has gone
 *   in the interpreter  the jump to the next bytecode, or `leave`: fp is the frame
 *   in a stub           a call of the JVM: the anchor has the stub's frame
 *                       a jump to a method: the return address is on top
 *                       a jump to an exception's handler: the throwing pc is in a register
 *                       the return from Java to the JVM, or the thawing of a continuation
 *
 * rbp alone is never trusted. Compiled code does not keep it, and a walk from an older frame's
 * would reach the bottom, having silently skipped all that lies between.
 */
#include "jvm/hotspot/top_frame.h"

#include "base/hot.h"
#include "jvm/hotspot/lookahead.h"
#include "jvm/hotspot/unwind.h"
#include "jvm/hotspot/x86_64/decode.h"

#define CALL_OPCODE 0xE8
#define NOP_OPCODE 0x90
#define LONG_NOP_OPCODE IN_MAP(1, 0x1F)

enum progress {
    GOING_ON,
    DEAD_END, /* of this path */
    WALKED,
    FAILED,
};

struct search {
    struct walk *walk;
    struct lookahead ahead;
    uintptr_t fp_at_start, bcp_at_start;
};

static enum progress walked_if(bool has_walked)
{
    return has_walked ? WALKED : FAILED;
}

static const struct registers *registers_of(const struct search *search)
{
    return &search->ahead.machine.now;
}

static uintptr_t slot_of(const struct search *search, uintptr_t base, intptr_t slot)
{
    return load_from_stack(&search->ahead.machine, base + (uintptr_t)(slot * WORD));
}

/* The frames are aligned. So sp is not while a call's return address is on top. */
static bool is_aligned(const struct search *search)
{
    return registers_of(search)->of[SP] % FRAME_ALIGNMENT == 0;
}

static struct frame caller_on_top(const struct search *search)
{
    const uintptr_t *registers = registers_of(search)->of;
    return (struct frame){slot_of(search, registers[SP], 0), registers[SP] + WORD, registers[FP]};
}

static struct frame caller_beyond(const struct search *search, uintptr_t end)
{
    return (struct frame){slot_of(search, end, -1), end, slot_of(search, end, -2)};
}

/* Only a compiled caller is found by its sp. Below any other, the arguments are moved about. */
static bool unwind_from(const struct search *search, struct frame caller)
{
    const struct walk *walk = search->walk;
    if (range_has(walk->layout->interpreter, caller.pc) ||
        caller.pc == walk->layout->call_stub_return_address)
        caller.sp = walk->stack.start;
    return midp_unwind(search->walk, caller, true);
}

/* ---- In compiled code, or a native method's wrapper ---- */

/* Runs until it is known where the frame ends. `site` is the first at or after the pc. */
static IN_SAMPLING bool find_caller(struct search *search, struct blob blob, struct site site,
                                    struct frame *caller)
{
    const struct layout *layout = search->walk->layout;
    const struct registers *now = registers_of(search);
    for (bool has_jumped = false;;) {
        if (blob.kind == BLOB_COMPILED && (has_jumped || site.pc == now->pc))
            site = midp_find_site(layout, blob.address, now->pc + 1);
        const enum move move =
            midp_advance(&search->ahead, site.pc > now->pc ? site.pc : UINTPTR_MAX);
        if (move == MOVE_RETURN) {
            *caller = (struct frame){now->pc, now->of[SP], now->of[FP]};
            return true;
        }
        has_jumped = move == MOVE_JUMP || move == MOVE_NOWHERE;
        const bool has_left =
            move >= MOVE_TO_TABLE || now->pc < blob.address || is_past_code(layout, blob, now->pc);
        if (move == MOVE_NOWHERE) {
            if (!midp_backtrack(&search->ahead))
                return false;
        } else if (has_left || (!has_jumped && now->pc == site.pc && is_aligned(search))) {
            *caller = is_aligned(search)
                          ? caller_beyond(search, now->of[SP] + frame_size(layout, blob))
                          : caller_on_top(search);
            return true;
        }
    }
}

static IN_SAMPLING bool add_top_methods(struct walk *walk, struct blob blob, struct site site,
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

static IN_SAMPLING bool from_compiled(struct search *search, struct blob blob, bool has_returned)
{
    struct walk *walk = search->walk;
    const struct registers *now = registers_of(search);
    const struct frame frame = {now->pc, now->of[SP], now->of[FP]};
    const uintptr_t size = frame_size(walk->layout, blob);
    /* A site covers what ends at it. A timer's signal comes after the instruction that was slow. */
    const struct site site = blob.kind == BLOB_COMPILED
                                 ? midp_find_site(walk->layout, blob.address, frame.pc)
                                 : (struct site){.pc = 0};
    struct frame caller;
    if (has_returned && site.pc == frame.pc)
        caller = caller_beyond(search, frame.sp + size);
    else if (!find_caller(search, blob, site, &caller))
        return false;
    /* Object.wait() has frozen this frame, and its wrapper jumps to the stub that drops it. */
    if (now->pc != caller.pc && range_has(walk->jvm->continuations.stubs, now->pc))
        return midp_unwind_thawing(walk, frame.sp);
    return add_top_methods(walk, blob, site, frame, frame.sp + size <= caller.sp) &&
           midp_unwind(walk, caller, true);
}

/* ---- In the interpreter ---- */

static bool from_interpreted(struct search *search, uintptr_t fp)
{
    struct walk *walk = search->walk;
    const uintptr_t saved_bcp = slot_of(search, fp, walk->layout->bcp_slot);
    /* Around a call of Java, the register has another use. */
    const bool has_bcp = fp == search->fp_at_start && peek_slot(fp, SLOT_LAST_SP) == 0;
    const struct frame caller = {slot_of(search, fp, SLOT_RETURN),
                                 slot_of(search, fp, SLOT_CALLERS_SP),
                                 slot_of(search, fp, SLOT_CALLERS_FP)};
    if (midp_add_interpreted(walk, slot_of(search, fp, SLOT_METHOD),
                             has_bcp ? search->bcp_at_start : 0,
                             is_known(saved_bcp) ? saved_bcp : 0) &&
        unwind_from(search, caller))
        return true;
    forget_frames_from(walk, 0);
    return false;
}

/* ---- In a stub or a library ---- */

/* A stub that calls the JVM says how large its frame is, so that the JVM can walk past it. */
static uintptr_t stub_frame_size(const struct search *search, struct blob blob)
{
    const uintptr_t size = blob.kind == BLOB_STUB ? frame_size(search->walk->layout, blob) : 0;
    return (intptr_t)size > 0 ? size : 0;
}

static enum progress after_call(struct search *search, struct blob blob)
{
    struct walk *walk = search->walk;
    const uintptr_t size = stub_frame_size(search, blob);
    const uintptr_t anchor_sp =
        load_word(&search->ahead.machine,
                  walk->thread + walk->layout->thread.anchor + walk->layout->anchor.sp);
    if (size == 0 || !anchor_sp || !is_known(anchor_sp))
        return GOING_ON;
    return walked_if(midp_unwind(walk, caller_beyond(search, anchor_sp + size), false));
}

static enum progress after_return(struct search *search, struct blob blob)
{
    const struct registers *now = registers_of(search);
    if (stub_frame_size(search, blob))
        return walked_if(
            midp_unwind(search->walk, (struct frame){now->pc, now->of[SP], now->of[FP]}, false));
    midp_settle(&search->ahead);
    return GOING_ON;
}

static enum progress after_tail_call(struct search *search, bool is_of_interpreter)
{
    struct frame caller = caller_on_top(search);
    const uintptr_t callers_sp = registers_of(search)->of[CALLERS_SP];
    if (is_of_interpreter && range_has(search->walk->stack, callers_sp))
        caller.sp = callers_sp;
    return walked_if(unwind_from(search, caller));
}

static enum progress after_throw(struct search *search, bool is_interpreter)
{
    const uintptr_t *registers = registers_of(search)->of;
    /* The interpreter needs no pc while the handler is in the same frame. */
    if (!is_known(registers[THROWING_PC]))
        return is_interpreter && from_interpreted(search, registers[FP]) ? WALKED : DEAD_END;
    return walked_if(midp_unwind(
        search->walk, (struct frame){registers[THROWING_PC], registers[SP], registers[FP]}, true));
}

/*
 * A path that runs on past a call that never returns finds some other word for a return address.
 * The stack is then out of line; or the word is an old one, from a call within Java.
 */
static enum progress after_library(struct search *search)
{
    const struct layout *layout = search->walk->layout;
    struct registers *now = &search->ahead.machine.now;
    if (!is_known(now->pc) || (now->has_called && !is_aligned(search)))
        return DEAD_END;
    if (code_heap_of(layout, now->pc) && peek8(now->pc - 5) == CALL_OPCODE &&
        code_heap_of(layout, now->pc + (uintptr_t)peek32(now->pc - 4)))
        return DEAD_END;
    now->of[RAX] = RESULT_OF_CALL;
    midp_settle(&search->ahead);
    return GOING_ON;
}

static bool is_padding(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded.opcode == NOP_OPCODE || decoded.opcode == LONG_NOP_OPCODE;
}

static enum progress in_library(struct search *search, enum move *move)
{
    struct registers *now = &search->ahead.machine.now;
    if ((*move == MOVE_TO_POINTER || *move == MOVE_TO_RESULT) && !is_aligned(search)) {
        const struct frame caller = caller_on_top(search);
        now->pc = caller.pc, now->of[SP] = caller.sp;
        *move = MOVE_RETURN;
    }
    /* Padding mostly follows a call that never returns, so the other paths come first. */
    if (*move == MOVE_CALL && is_padding(now->pc) && search->ahead.untaken_count > 0)
        return DEAD_END;
    if (*move == MOVE_SIGRETURN) {
        search->fp_at_start = now->of[FP], search->bcp_at_start = now->of[BCP];
        midp_settle(&search->ahead);
    }
    return *move == MOVE_RETURN     ? after_library(search)
           : *move >= MOVE_TO_TABLE ? DEAD_END
                                    : GOING_ON;
}

static enum progress in_generated(struct search *search, struct blob blob, bool is_interpreter,
                                  enum move move)
{
    switch (move) {
    case MOVE_CALL:
        return after_call(search, blob);
    case MOVE_RETURN:
        return after_return(search, blob);
    case MOVE_LEAVE: /* which may also end the frame of a collector's barrier */
        return is_interpreter && from_interpreted(search, search->ahead.left_fp) ? WALKED
                                                                                 : GOING_ON;
    case MOVE_TO_TABLE:
        return is_interpreter ? walked_if(from_interpreted(search, registers_of(search)->of[FP]))
                              : DEAD_END;
    case MOVE_TO_RESULT:
        return after_throw(search, is_interpreter);
    case MOVE_TO_POINTER:
        if (blob.kind == BLOB_STUB)
            return DEAD_END;
        /* The frame is still the top one if it is about to call, with a return address from a
         * table, or if it goes where the JVM has told it to. */
        if (is_interpreter &&
            (!is_known(caller_on_top(search).pc) || registers_of(search)->has_called))
            return walked_if(from_interpreted(search, registers_of(search)->of[FP]));
        return after_tail_call(search, is_interpreter || blob.kind == BLOB_ADAPTER);
    case MOVE_NOWHERE:
        return DEAD_END;
    default:
        return GOING_ON;
    }
}

/* ---- Any code ---- */

static bool from_call_stub(struct search *search)
{
    struct walk *walk = search->walk;
    const uintptr_t wrapper = slot_of(search, registers_of(search)->of[FP], SLOT_CALL_WRAPPER);
    return is_call_wrapper(walk, wrapper) &&
           midp_unwind_anchor(walk, wrapper + walk->layout->call_wrapper.anchor);
}

/* Not a method handle's linker, which has no frame; nor one of the stubs after a method's code. */
static bool is_method_code(const struct walk *walk, struct blob blob, uintptr_t pc)
{
    return is_java(blob) && frame_size(walk->layout, blob) > 0 &&
           !is_past_code(walk->layout, blob, pc);
}

/* The interpreter has no blob here. doYield counts as a stub, since it returns to another's caller.
 */
static struct blob blob_at(const struct walk *walk, uintptr_t pc)
{
    if (range_has(walk->layout->interpreter, pc))
        return (struct blob){0, BLOB_NONE};
    const struct blob blob = midp_find_blob(walk->layout, pc);
    const bool yields = blob.kind == BLOB_NATIVE &&
                        method_of(walk->layout, blob) == walk->jvm->continuations.do_yield;
    return yields ? (struct blob){blob.address, BLOB_STUB} : blob;
}

/* `move` has led to the pc, and becomes the next one. */
static IN_SAMPLING enum progress go_on(struct search *search, enum move *move)
{
    struct walk *walk = search->walk;
    const uintptr_t pc = registers_of(search)->pc;
    const bool is_interpreter = range_has(walk->layout->interpreter, pc);
    const struct blob blob = blob_at(walk, pc);
    if (range_has(walk->jvm->continuations.stubs, pc))
        return walked_if(midp_unwind_thawing(walk, walk->stack.start));
    if (is_method_code(walk, blob, pc)) {
        if (*move == MOVE_JUMP && !is_aligned(search))
            return after_tail_call(search, false);
        return walked_if(from_compiled(search, blob, *move == MOVE_RETURN || *move == MOVE_JUMP));
    }
    if (pc == walk->layout->call_stub_return_address)
        return walked_if(from_call_stub(search));
    /* The stubs after a method's code call only to push a pc. */
    search->ahead.machine.enters_calls = blob.kind == BLOB_COMPILED;
    *move = midp_advance(&search->ahead, UINTPTR_MAX);
    search->ahead.machine.enters_calls = false;
    return is_interpreter || blob.address ? in_generated(search, blob, is_interpreter, *move)
                                          : in_library(search, move);
}

IN_SAMPLING bool midp_walk_from_registers(struct walk *walk, const void *ucontext)
{
    const uintptr_t sp = interrupted_sp(ucontext);
    if (!range_has(walk->stack, sp))
        return false;
    /* What lies below is no longer part of any frame, and its lowest pages are the JVM's guard. */
    walk->stack = (struct range){sp, walk->stack.start + walk->stack.size - sp};
    struct search search;
    search.walk = walk;
    midp_lookahead_start(&search.ahead, ucontext, walk->stack, walk->thread);
    search.fp_at_start = registers_of(&search)->of[FP];
    search.bcp_at_start = registers_of(&search)->of[BCP];
    for (enum move move = MOVE_ON;;) {
        const enum progress progress = go_on(&search, &move);
        if (progress == DEAD_END && midp_backtrack(&search.ahead))
            move = MOVE_JUMP;
        else if (progress != GOING_ON)
            return progress == WALKED;
    }
}

bool midp_has_call_wrapper_at_hand(const struct walk *walk, const void *ucontext)
{
    const greg_t *registers = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    for (int i = 0; i < REGISTER_COUNT; i++) {
        if ((uintptr_t)registers[i] > interrupted_sp(ucontext) &&
            is_call_wrapper(walk, (uintptr_t)registers[i]))
            return true;
    }
    return false;
}

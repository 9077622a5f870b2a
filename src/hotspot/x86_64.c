/*
 * Finding the top frame from the registers, on x86-64.
 *
 * Compiled code does not keep rbp, which often still points at an older interpreted frame. A walk
 * from there reaches the bottom, and has silently skipped all that lies between. So an interpreted
 * frame counts as the top one only if it is not calling Java, or if nothing fits above it.
 */
#include "hotspot/frames.h"

#include <string.h>
#include <ucontext.h>

#define PUSH_RAX "\x50"
#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define LEAVE "\xc9"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define ADD_RSP_BYTE "\x48\x83\xc4"
#define SUB_RSP_BYTE "\x48\x83\xec"
#define SUB_RSP_LONG "\x48\x81\xec"
#define SAVE_RBP_NEAR "\x48\x89\x6c\x24"
#define SAVE_RBP_FAR "\x48\x89\xac\x24"
#define LAST_SP_TO_RSP "\x48\x8b\x65\xf0"
#define LAST_SP_TO_RCX "\x48\x8b\x4d\xf0"
#define RCX_WORDS_TO_RSP "\x48\x8d\x64\xcd\x00"
#define CLEAR_LAST_SP "\x48\xc7\x45\xf0"
#define POP_RAX_SET_R13 "\x58\x4c\x8b\xec"
#define SET_R13_ABOVE_TOP "\x4c\x8d\x6c\x24\x08"
#define JMP_RCX "\xff\xe1"
#define JMP_R11 "\x41\xff\xe3"
#define LOAD_RSP_FROM_THREAD "\x49\x8b\xa7"
#define MOV_R10_CONSTANT "\x49\xba"
#define CALL_R10 "\x41\xff\xd2"
#define CALL_RELATIVE "\xe8"

#define STARTS_AT(pc, code) peek_equal(pc, (uintptr_t)(code "\0\0\0\0\0\0\0"), sizeof(code) - 1)
#define ENDS_AT(pc, code) STARTS_AT((pc) - (sizeof(code) - 1), code)

#define MOST_PUSHED_WORDS 16
#define MOST_NATIVE_FRAMES 32
#define LONGEST_ADAPTER 8192

struct registers {
    uintptr_t pc, sp, fp;
    uintptr_t rax, rbx, rdx, r13;
};

uintptr_t midp_interrupted_sp(const void *ucontext)
{
    return (uintptr_t)((const ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RSP];
}

bool midp_is_return_barrier(uintptr_t pc)
{
    return STARTS_AT(pc, LOAD_RSP_FROM_THREAD);
}

/* Where the call before a return address went; 0 if that cannot be told. */
static uintptr_t call_target(uintptr_t pc)
{
    if (ENDS_AT(pc, CALL_R10) && ENDS_AT(pc - 3 - WORD, MOV_R10_CONSTANT))
        return peek(pc - 3 - WORD);
    return ENDS_AT(pc - 4, CALL_RELATIVE) ? pc + (uintptr_t)peek32(pc - 4) : 0;
}

/* ---- Guesses at the caller of a method that has no frame at the moment ---- */

static bool try_caller(struct walk *walk, struct frame caller)
{
    size_t count = walk->count;
    if (midp_unwind(walk, caller, true))
        return true;
    walk->count = count;
    return false;
}

/* From JDK 22 on it is kept in words from fp. */
static uintptr_t last_sp_of(uintptr_t fp)
{
    intptr_t last_sp = (intptr_t)peek_slot(fp, SLOT_LAST_SP);
    return last_sp < 0 ? fp + (uintptr_t)last_sp * WORD : (uintptr_t)last_sp;
}

static bool is_near(uintptr_t left, uintptr_t right)
{
    return left - right + 2 * WORD <= 4 * WORD;
}

/* For a return address that may be a leftover. An interpreted caller must have called from there.
 */
static bool try_unsure_caller(struct walk *walk, struct frame caller)
{
    if (range_has(walk->layout->interpreter, caller.pc) &&
        !(range_has(walk->stack, caller.fp) && is_near(last_sp_of(caller.fp), caller.sp)))
        return false;
    return try_caller(walk, caller);
}

static struct frame caller_on_top(const struct registers *at)
{
    return (struct frame){peek(at->sp), at->sp + WORD, at->fp};
}

/*
 * At the start of code that a frame jumps to. An exception that it is to catch comes with its pc
 * in rdx. Otherwise it has gone, or was never made.
 */
static bool try_jumped_to(struct walk *walk, const struct registers *at)
{
    return try_caller(walk, at->sp % FRAME_ALIGNMENT == 0 ? (struct frame){at->rdx, at->sp, at->fp}
                                                          : caller_on_top(at));
}

/* On the way into the interpreter r13 is the caller's sp, and the return address may be in rax. */
static bool try_caller_in_r13(struct walk *walk, const struct registers *at)
{
    return try_unsure_caller(walk, (struct frame){peek(at->sp), at->r13, at->fp}) ||
           try_unsure_caller(walk, (struct frame){at->rax, at->r13, at->fp});
}

/* ---- In the interpreter ---- */

static bool is_whole(const struct walk *walk, const struct registers *at)
{
    return range_has(walk->stack, at->fp) &&
           at->sp < at->fp + (uintptr_t)(walk->layout->bcp_slot * WORD);
}

/* The callee may have left sp anywhere, but these instructions prove whose frame rbp is. */
static bool is_back_from_call(uintptr_t pc)
{
    return STARTS_AT(pc, LAST_SP_TO_RSP) || STARTS_AT(pc, LAST_SP_TO_RCX) ||
           STARTS_AT(pc, RCX_WORDS_TO_RSP) || STARTS_AT(pc, CLEAR_LAST_SP);
}

static bool try_interpreted(struct walk *walk, const struct registers *at)
{
    if (!is_whole(walk, at))
        return false;
    uintptr_t last_sp = last_sp_of(at->fp);
    bool is_top =
        last_sp == 0 || (last_sp < at->fp && last_sp <= at->sp + WORD) || is_back_from_call(at->pc);
    walk->count = 0;
    return is_top && midp_add_interpreted(walk, at->fp, at->r13) &&
           try_caller(walk, caller_of_interpreted(at->fp));
}

static const struct method_entry *method_entry_at(const struct jvm *jvm, uintptr_t pc)
{
    for (unsigned i = 0; i < jvm->entry_count; i++) {
        if (range_has(jvm->entries[i].code, pc))
            return &jvm->entries[i];
    }
    return NULL;
}

static void add_entered_method(struct walk *walk, uintptr_t method)
{
    const struct layout *layout = walk->layout;
    uintptr_t const_method = peek(method + layout->method.const_method);
    add_frame(walk, method, peek16(const_method + layout->const_method.code_size) ? 0 : -1);
}

/* Until the frame is whole, rbx has the method. An intrinsic's entry is left to its caller. */
static bool try_entering(struct walk *walk, const struct method_entry *entry,
                         const struct registers *at)
{
    if (entry->frame_from)
        add_entered_method(walk, at->rbx);
    if (!entry->frame_from || at->pc < entry->frame_from)
        return try_caller_in_r13(walk, at);
    struct frame caller = caller_of_interpreted(at->fp);
    caller.sp = at->sp == at->fp ? at->r13 : caller.sp;
    return try_caller(walk, caller);
}

/* After `leave` rbx is the caller's sp. The return address is popped to r13, or rdx in a throw. */
static bool try_leaving(struct walk *walk, const struct registers *at)
{
    walk->count = 0;
    if (at->rbx < at->sp || !range_has(walk->stack, at->rbx))
        return false;
    uintptr_t on_top = ENDS_AT(at->pc, LEAVE) ? peek(at->sp) : 0;
    return try_unsure_caller(walk, (struct frame){on_top, at->rbx, at->fp}) ||
           try_unsure_caller(walk, (struct frame){at->r13, at->rbx, at->fp}) ||
           try_unsure_caller(walk, (struct frame){at->rdx, at->rbx, at->fp});
}

static bool from_interpreter(struct walk *walk, const struct registers *at)
{
    const struct method_entry *entry = method_entry_at(walk->jvm, at->pc);
    walk->count = 0;
    if (entry && (!entry->frame_from || at->pc < entry->frame_from))
        return try_entering(walk, entry, at);
    /* The frame is built in the next few instructions. */
    if (entry && at->pc - entry->frame_from < 128 && at->fp >= at->sp &&
        range_has(walk->stack, at->fp) && !is_whole(walk, at))
        return try_entering(walk, entry, at);
    return try_interpreted(walk, at) || try_leaving(walk, at);
}

/* ---- In compiled code ---- */

/* False if the caller's call goes straight to another method: its return address is a leftover. */
static bool may_have_called(const struct walk *walk, uintptr_t return_address, struct blob callee)
{
    const struct layout *layout = walk->layout;
    if (midp_find_blob(layout, return_address).kind != BLOB_COMPILED)
        return true;
    struct blob target = midp_find_blob(layout, call_target(return_address));
    return target.kind != BLOB_COMPILED || method_of(layout, target) == method_of(layout, callee);
}

static bool try_compiled_with(struct walk *walk, struct blob blob, uintptr_t pc, bool has_frame,
                              struct frame caller)
{
    const struct layout *layout = walk->layout;
    walk->count = 0;
    if (!may_have_called(walk, caller.pc, blob))
        return false;
    if (blob.kind == BLOB_NATIVE)
        add_frame(walk, method_of(layout, blob), -1);
    else if (!midp_add_compiled(walk, blob, midp_find_scope(layout, blob.address, pc, false),
                                !has_frame))
        return false;
    return try_caller(walk, caller);
}

/* Slow paths push a few registers, and nothing records how many. */
static bool try_whole_frame(struct walk *walk, struct blob blob, uintptr_t pc, uintptr_t sp)
{
    uintptr_t end = sp + sp % FRAME_ALIGNMENT + frame_size(walk->layout, blob);
    for (int pushed = 0; pushed <= MOST_PUSHED_WORDS; pushed += 2, end += FRAME_ALIGNMENT) {
        if (range_has(walk->stack, end) && try_compiled_with(walk, blob, pc, true, caller_at(end)))
            return true;
    }
    return false;
}

static bool only_fp_is_pushed(uintptr_t pc)
{
    if (STARTS_AT(pc, POP_RBP))
        return true;
    bool makes_room = STARTS_AT(pc, SUB_RSP_BYTE) || STARTS_AT(pc, SUB_RSP_LONG);
    return (ENDS_AT(pc, PUSH_RBP) && (makes_room || STARTS_AT(pc, MOV_RBP_RSP))) ||
           (makes_room && ENDS_AT(pc, PUSH_RBP MOV_RBP_RSP));
}

/* A frame is aligned. So is the stack before a call, which pushes one word. */
static bool from_compiled(struct walk *walk, struct blob blob, const struct registers *at)
{
    /* A scope covers the instructions that end at its address. */
    const uintptr_t pc = at->pc + 1;
    const uintptr_t size = frame_size(walk->layout, blob);
    /* A method handle's linker; or this method's stub for an interpreted callee or an exception. */
    if (size == 0 || (blob.kind == BLOB_COMPILED && is_past_code(walk->layout, blob, at->pc)))
        return try_jumped_to(walk, at);

    if (at->sp % FRAME_ALIGNMENT != 0) {
        if (try_compiled_with(walk, blob, pc, false, caller_on_top(at)))
            return true;
    } else if (only_fp_is_pushed(at->pc)) {
        return try_compiled_with(walk, blob, pc, false, caller_at(at->sp + 2 * WORD));
    } else if (STARTS_AT(at->pc, SAVE_RBP_NEAR) || STARTS_AT(at->pc, SAVE_RBP_FAR)) {
        /* C2 may make the frame first. But this also spills rbp, in the middle of a method. */
        bool is_near_form = STARTS_AT(at->pc, SAVE_RBP_NEAR);
        uintptr_t offset = is_near_form ? peek8(at->pc + 4) : (uint32_t)peek32(at->pc + 4);
        struct frame caller = {caller_at(at->sp + size).pc, at->sp + size, at->fp};
        if (offset == size - 2 * WORD)
            return try_compiled_with(walk, blob, pc, false, caller);
    }
    return try_whole_frame(walk, blob, pc, at->sp);
}

/* ---- In a stub, or in the JVM's own code: a leaf call, for which no anchor is set ---- */

/* An interpreted frame has gone. The exception and the return address wait for the handler. */
static bool try_throwing_to_caller(struct walk *walk, const struct registers *at)
{
    uintptr_t top = at->sp + (STARTS_AT(at->pc, ADD_RSP_BYTE) ? WORD : 0);
    walk->count = 0;
    return try_unsure_caller(walk, (struct frame){peek(top), top + 2 * WORD, at->fp});
}

/* The same for a compiled one, in a stub that pushes no more than it takes to align the stack. */
static bool try_unwinding(struct walk *walk, const struct registers *at)
{
    const struct blob blob = midp_find_blob(walk->layout, at->pc);
    uintptr_t end = (at->sp + FRAME_ALIGNMENT) & -(uintptr_t)FRAME_ALIGNMENT;
    walk->count = 0;
    return blob.kind == BLOB_STUB && midp_blob_is_named(walk->layout, blob, "unwind_exception") &&
           try_caller(walk, (struct frame){caller_at(end).pc, end, at->fp});
}

/* `at` is just after the supposed call. It must have gone to the blob of `callee`, or left them. */
static bool try_return_from_leaf(struct walk *walk, const struct registers *at, uintptr_t callee)
{
    const struct layout *layout = walk->layout;
    const bool is_interpreter = range_has(layout->interpreter, at->pc);
    const struct blob blob = midp_find_blob(layout, at->pc);
    const uintptr_t target = is_interpreter || is_java(blob) ? call_target(at->pc) : 0;
    if (!target || midp_find_blob(layout, target).address != midp_find_blob(layout, callee).address)
        return false;
    if (!is_interpreter)
        return try_whole_frame(walk, blob, at->pc, at->sp);
    return from_interpreter(walk, at) || try_throwing_to_caller(walk, at);
}

static bool is_leaf_code(const struct walk *walk, uintptr_t pc)
{
    return range_has(walk->jvm->library, pc) ||
           (!range_has(walk->layout->interpreter, pc) &&
            midp_find_blob(walk->layout, pc).kind == BLOB_STUB);
}

/* libjvm and most stubs keep rbp. Past an entry frame the chain would lead round older Java. */
static bool follow_frame_pointers(struct walk *walk, struct registers at)
{
    for (int frames = 0; frames < MOST_NATIVE_FRAMES; frames++) {
        if (try_unwinding(walk, &at))
            return true;
        if (at.fp < at.sp || !range_has(walk->stack, at.fp) || midp_is_entry_frame(walk, at.fp))
            return false;
        const uintptr_t callee = at.pc;
        const struct frame caller = caller_at(at.fp + 2 * WORD);
        at.pc = caller.pc, at.sp = caller.sp, at.fp = caller.fp;
        if (!is_leaf_code(walk, at.pc))
            return try_return_from_leaf(walk, &at, callee);
    }
    return false;
}

/* Without a frame, the return address is under no more than what the stub has pushed itself. */
static bool try_frameless_leaf(struct walk *walk, const struct registers *at, int most_pushed)
{
    for (int pushed = 0; pushed <= most_pushed; pushed++) {
        struct registers caller = *at;
        caller.pc = peek_slot(at->sp, pushed);
        caller.sp = at->sp + (uintptr_t)(pushed + 1) * WORD;
        if (!range_has(walk->stack, caller.sp))
            return false;
        if (pushed <= 1 && is_leaf_code(walk, caller.pc)
                ? follow_frame_pointers(walk, caller)
                : try_return_from_leaf(walk, &caller, at->pc))
            return true;
    }
    return false;
}

static bool from_leaf(struct walk *walk, struct blob blob, const struct registers *at)
{
    if (blob.kind == BLOB_STUB && at->pc == blob_part(blob.address, &walk->layout->blob.code) &&
        try_jumped_to(walk, at))
        return true;
    return follow_frame_pointers(walk, *at) ||
           try_frameless_leaf(walk, at, blob.kind == BLOB_NONE ? 1 : 6) ||
           try_interpreted(walk, at);
}

/* An adapter is straight code, so this has run if it comes before, with no jump away between. */
static bool has_set_r13(struct blob blob, uintptr_t pc)
{
    for (uintptr_t at = pc; at > blob.address && pc - at < LONGEST_ADAPTER; at--) {
        if (ENDS_AT(at, POP_RAX_SET_R13) || ENDS_AT(at, SET_R13_ABOVE_TOP))
            return true;
        if (ENDS_AT(at, JMP_RCX) || ENDS_AT(at, JMP_R11))
            break;
    }
    return false;
}

/* Between the interpreter's and the compilers' ways to pass arguments. */
static bool from_adapter(struct walk *walk, struct blob blob, const struct registers *at)
{
    if (has_set_r13(blob, at->pc))
        return try_caller_in_r13(walk, at);
    return at->sp % FRAME_ALIGNMENT != 0 ? try_caller(walk, caller_on_top(at))
                                         : try_unsure_caller(walk, caller_on_top(at));
}

bool midp_walk_from_registers(struct walk *walk, const void *ucontext)
{
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    const struct registers at = {(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                                 (uintptr_t)saved[REG_RBP], (uintptr_t)saved[REG_RAX],
                                 (uintptr_t)saved[REG_RBX], (uintptr_t)saved[REG_RDX],
                                 (uintptr_t)saved[REG_R13]};
    if (!range_has(walk->stack, at.sp))
        return false;
    /* What lies below is no longer part of any frame, and its lowest pages are the JVM's guard. */
    walk->stack = (struct range){at.sp, walk->stack.start + walk->stack.size - at.sp};
    if (range_has(walk->layout->interpreter, at.pc))
        return from_interpreter(walk, &at);
    const struct blob blob = midp_find_blob(walk->layout, at.pc);
    switch (blob.kind) {
    case BLOB_COMPILED:
    case BLOB_NATIVE:
        return from_compiled(walk, blob, &at);
    case BLOB_DISPATCHER:
        return try_caller(walk, caller_on_top(&at));
    case BLOB_ADAPTER:
        return from_adapter(walk, blob, &at);
    case BLOB_LINKER:
        return try_caller_in_r13(walk, &at);
    default:
        return from_leaf(walk, blob, &at);
    }
}

bool midp_find_method_entries(struct jvm *jvm)
{
    static const char makes_frame[] = PUSH_RAX PUSH_RBP MOV_RBP_RSP;
    const struct layout *layout = &jvm->layout;
    struct range codelet = {.start = layout->interpreter.start};
    bool any_frame = false;
    for (; range_has(layout->interpreter, codelet.start); codelet.start += codelet.size) {
        codelet.size = (uint32_t)peek32(codelet.start + layout->codelet.size);
        const char *description = (const char *)peek(codelet.start + layout->codelet.description);
        if (codelet.size == 0 || jvm->entry_count == MOST_METHOD_ENTRIES)
            return false;
        if (!description || !strstr(description, "method entry point"))
            continue;
        const char *found =
            memmem((void *)codelet.start, codelet.size, makes_frame, strlen(makes_frame));
        jvm->entries[jvm->entry_count++] =
            (struct method_entry){codelet, found ? (uintptr_t)found + strlen(makes_frame) : 0};
        any_frame |= found != NULL;
    }
    return any_frame;
}

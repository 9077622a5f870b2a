/*
 * Finding the top frame from the registers, on x86-64.
 *
 * Compiled code does not keep rbp, which often still points at an older interpreted frame. A walk
 * from there reaches the bottom, and has silently skipped all that lies between. So an interpreted
 * frame counts as the top one only if it is not calling Java, or if nothing fits above it.
 */
#include "jvm/hotspot/top_frame.h"

#include "base/hot.h"
#include "jvm/hotspot/unwind.h"
#include "jvm/hotspot/x86_64/instructions.h"

#define MOST_NATIVE_FRAMES 32
#define ENTRY_BARRIER_COOKIE UINTPTR_MAX /* which that stub pushes before it makes its frame */
#define FRAME_BUILDING_BYTES 512         /* with a collector's barrier among them */

struct registers {
    uintptr_t pc, sp, fp;
    uintptr_t rax, rbx, rdx, r13;
};

/* ---- Guesses at the caller of a method that has no frame at the moment ---- */

static bool try_caller(struct walk *walk, struct frame caller)
{
    size_t count = walk->count;
    if (midp_unwind(walk, caller, true))
        return true;
    forget_frames_from(walk, count);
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

/* The return address may be a leftover, so an interpreted caller must have called from it. */
static bool try_unsure_caller(struct walk *walk, struct frame caller)
{
    if (range_has(walk->layout->interpreter, caller.pc) &&
        !(range_has(walk->stack, caller.fp) && is_near(last_sp_of(caller.fp), caller.sp)))
        return false;
    return try_caller(walk, caller);
}

/* The end of a frame whose return address is at `sp`, or above one word of padding. */
static uintptr_t aligned_end(uintptr_t sp)
{
    return (sp + FRAME_ALIGNMENT) & -(uintptr_t)FRAME_ALIGNMENT;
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

static bool could_be_caller(struct walk *walk, struct frame caller)
{
    const size_t count = walk->count;
    const bool fits = try_unsure_caller(walk, caller);
    forget_frames_from(walk, count);
    return fits;
}

/* Wherever the return address is, nothing lies between if the frame at rbp has made this call. */
static bool try_interpreted_caller_in_r13(struct walk *walk, const struct registers *at)
{
    return range_has(walk->stack, at->fp) && last_sp_of(at->fp) == at->r13 &&
           try_caller(walk, (struct frame){walk->layout->interpreter.start, at->r13, at->fp});
}

/*
 * On the way into the interpreter r13 is the caller's sp. The return address is on top of the stack
 * or in rax, and the other place may have an old one that fits as well. Then neither is taken.
 */
static bool try_caller_in_r13(struct walk *walk, const struct registers *at)
{
    if (try_interpreted_caller_in_r13(walk, at))
        return true;
    const struct frame on_top = {at->sp < at->r13 ? peek(at->sp) : 0, at->r13, at->fp};
    const struct frame in_rax = {at->rax, at->r13, at->fp};
    if (on_top.pc != in_rax.pc && could_be_caller(walk, in_rax) && could_be_caller(walk, on_top))
        return false;
    return try_unsure_caller(walk, on_top) || try_unsure_caller(walk, in_rax);
}

/* ---- In the interpreter ---- */

static bool is_whole(const struct walk *walk, const struct registers *at)
{
    return range_has(walk->stack, at->fp) &&
           at->sp < at->fp + (uintptr_t)(walk->layout->bcp_slot * WORD);
}

static bool try_interpreted(struct walk *walk, const struct registers *at)
{
    if (!is_whole(walk, at))
        return false;
    uintptr_t last_sp = last_sp_of(at->fp);
    bool is_top = last_sp == 0 || (last_sp < at->fp && last_sp <= at->sp + WORD) ||
                  midp_is_back_from_call(at->pc);
    forget_frames_from(walk, 0);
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
    add_frame(walk, method, peek16(const_method + layout->const_method.code_size) ? 0 : -1,
              MID_FRAME_INTERPRETED);
}

/* Until it is pushed, rbx has the method. An intrinsic's entry is left to its caller. */
static bool try_entering(struct walk *walk, const struct method_entry *entry,
                         const struct registers *at)
{
    /* An intrinsic pushes too, so the return address may be neither on top nor in rax. */
    if (!entry->frame_from)
        return try_interpreted_caller_in_r13(walk, at);
    if (at->pc < entry->frame_from) {
        add_entered_method(walk, at->rbx);
        return try_caller_in_r13(walk, at);
    }
    /* Later a collector's barrier may borrow rbx. */
    const bool is_pushed = at->sp <= at->fp + (uintptr_t)(SLOT_METHOD * WORD);
    add_entered_method(walk, is_pushed ? peek_slot(at->fp, SLOT_METHOD) : at->rbx);
    struct frame caller = caller_of_interpreted(at->fp);
    caller.sp = at->sp == at->fp ? at->r13 : caller.sp;
    return try_caller(walk, caller);
}

/* After `leave` rbx is the caller's sp. The return address is popped to r13, or rdx in a throw. */
static bool try_leaving(struct walk *walk, const struct registers *at)
{
    forget_frames_from(walk, 0);
    if (at->rbx < at->sp || !range_has(walk->stack, at->rbx))
        return false;
    uintptr_t on_top = midp_has_just_left_frame(at->pc) ? peek(at->sp) : 0;
    return try_unsure_caller(walk, (struct frame){on_top, at->rbx, at->fp}) ||
           try_unsure_caller(walk, (struct frame){at->r13, at->rbx, at->fp}) ||
           try_unsure_caller(walk, (struct frame){at->rdx, at->rbx, at->fp});
}

static bool from_interpreter(struct walk *walk, const struct registers *at)
{
    const struct method_entry *entry = method_entry_at(walk->jvm, at->pc);
    forget_frames_from(walk, 0);
    if (entry && (!entry->frame_from || at->pc < entry->frame_from))
        return try_entering(walk, entry, at);
    if (entry && at->pc - entry->frame_from < FRAME_BUILDING_BYTES && at->fp >= at->sp &&
        range_has(walk->stack, at->fp) && !is_whole(walk, at))
        return try_entering(walk, entry, at);
    return try_interpreted(walk, at) || try_leaving(walk, at);
}

/* ---- In compiled code ---- */

/* False if the caller's call goes straight to another method: its return address is a leftover. */
static bool may_have_called(const struct walk *walk, uintptr_t return_address, struct blob callee)
{
    const struct layout *layout = walk->layout;
    const uintptr_t called =
        code_heap_of(layout, return_address) ? midp_call_target(return_address) : 0;
    /* The usual cases come first, since a search for a blob is several cache misses. */
    if (!called || (called >= callee.address && called < end_of(layout, callee)) ||
        midp_find_blob(layout, return_address).kind != BLOB_COMPILED)
        return true;
    const struct blob target = midp_find_blob(layout, called);
    return target.kind != BLOB_COMPILED || method_of(layout, target) == method_of(layout, callee);
}

/* The top frame, if it is in a method's compiled code or in its native wrapper. */
struct compiled {
    struct blob blob;
    struct site site;
    uintptr_t sp; /* without what has been pushed on top of the frame */
    uintptr_t size;
};

/*
 * A site is never inside one of the compiler's operations, and each operation pops what it has
 * pushed.
 */
static IN_SAMPLING struct compiled compiled_at(const struct walk *walk, struct blob blob,
                                               struct frame frame, bool has_returned)
{
    struct site site = {.pc = 0};
    if (blob.kind == BLOB_COMPILED)
        site = midp_find_site(walk->layout, blob.address, has_returned ? frame.pc : frame.pc + 1);
    uintptr_t end = site.pc > frame.pc ? site.pc : end_of(walk->layout, blob);
    return (struct compiled){blob, site, frame.sp + midp_pushed_bytes(frame.pc, end),
                             frame_size(walk->layout, blob)};
}

static IN_SAMPLING bool try_compiled(struct walk *walk, const struct compiled *top, bool has_frame,
                                     struct frame caller)
{
    forget_frames_from(walk, 0);
    if (!may_have_called(walk, caller.pc, top->blob))
        return false;
    if (top->blob.kind == BLOB_NATIVE)
        add_frame(walk, method_of(walk->layout, top->blob), -1, MID_FRAME_NATIVE);
    else if (!top->site.scope) /* too trivial to have any */
        add_frame(walk, method_of(walk->layout, top->blob), 0,
                  compiler_of(walk->layout, top->blob.address));
    else if (has_frame ? !midp_add_from_memo(walk, top->site.pc, top->sp) &&
                             !midp_add_site(walk, top->blob, top->site)
                       : !midp_add_compiled(walk, top->blob, top->site.scope, true))
        return false;
    return try_caller(walk, caller);
}

/* Only one place is tried, since an old return address near it often leads to the bottom. */
static IN_SAMPLING bool try_whole_frame(struct walk *walk, const struct compiled *top)
{
    return top->sp % FRAME_ALIGNMENT == 0 && range_has(walk->stack, top->sp + top->size) &&
           try_compiled(walk, top, true, caller_at(top->sp + top->size));
}

/* A frame is aligned. So is the stack before a call, which pushes one word. */
static IN_SAMPLING bool from_compiled(struct walk *walk, struct blob blob,
                                      const struct registers *at)
{
    /* A method handle's linker; or this method's stub for an interpreted callee or an exception. */
    if (frame_size(walk->layout, blob) == 0 ||
        (blob.kind == BLOB_COMPILED && is_past_code(walk->layout, blob, at->pc)))
        return try_jumped_to(walk, at);

    const struct compiled top =
        compiled_at(walk, blob, (struct frame){at->pc, at->sp, at->fp}, false);
    const uintptr_t end = top.sp + top.size;
    if (top.sp % FRAME_ALIGNMENT != 0)
        return top.sp == at->sp && try_compiled(walk, &top, false, caller_on_top(at));
    if (midp_only_fp_is_pushed(at->pc))
        return try_compiled(walk, &top, false, caller_at(top.sp + 2 * WORD));
    if (midp_is_about_to_save_fp(at->pc, top.size))
        return try_compiled(walk, &top, false, (struct frame){caller_at(end).pc, end, at->fp});
    return try_whole_frame(walk, &top);
}

/* ---- In a stub, or in the JVM's own code: a leaf call, for which no anchor is set ---- */

/* An interpreted frame has gone. The exception and the return address wait for the handler. */
static bool try_throwing_to_caller(struct walk *walk, const struct registers *at)
{
    uintptr_t top = at->sp + (midp_is_about_to_drop_padding(at->pc) ? WORD : 0);
    forget_frames_from(walk, 0);
    return try_unsure_caller(walk, (struct frame){peek(top), top + 2 * WORD, at->fp});
}

/* A compiled frame has thrown, to a stub that pushes only enough to align the stack. */
static bool try_unwinding(struct walk *walk, const struct registers *at)
{
    const struct blob blob = midp_find_blob(walk->layout, at->pc);
    uintptr_t end = aligned_end(at->sp);
    forget_frames_from(walk, 0);
    return blob.kind == BLOB_STUB && midp_blob_is_named(walk->layout, blob, "unwind_exception") &&
           try_caller(walk, (struct frame){caller_at(end).pc, end, at->fp});
}

/* `at` is just after the supposed call. It must have gone to the blob of `callee`, or left them. */
static bool try_return_from_leaf(struct walk *walk, const struct registers *at, uintptr_t callee)
{
    const struct layout *layout = walk->layout;
    const bool is_interpreter = range_has(layout->interpreter, at->pc);
    const struct blob blob = midp_find_blob(layout, at->pc);
    const uintptr_t target = is_interpreter || is_java(blob) ? midp_call_target(at->pc) : 0;
    if (!target || midp_find_blob(layout, target).address != midp_find_blob(layout, callee).address)
        return false;
    if (is_interpreter)
        return from_interpreter(walk, at) || try_throwing_to_caller(walk, at);
    const struct compiled top =
        compiled_at(walk, blob, (struct frame){at->pc, at->sp, at->fp}, true);
    return try_whole_frame(walk, &top);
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
        struct frame caller = caller_at(at.fp + 2 * WORD);
        if (caller.pc == ENTRY_BARRIER_COOKIE)
            caller = (struct frame){peek(caller.sp), caller.sp + WORD, caller.fp};
        at.pc = caller.pc, at.sp = caller.sp, at.fp = caller.fp;
        if (!is_leaf_code(walk, at.pc))
            return try_return_from_leaf(walk, &at, callee);
    }
    return false;
}

static bool try_frameless_leaf(struct walk *walk, const struct registers *at)
{
    struct registers caller = *at;
    caller.sp = midp_find_return_address(at->pc, at->sp) + WORD;
    if (!range_has(walk->stack, caller.sp))
        return false;
    caller.pc = caller_at(caller.sp).pc;
    return is_leaf_code(walk, caller.pc) ? follow_frame_pointers(walk, caller)
                                         : try_return_from_leaf(walk, &caller, at->pc);
}

static bool from_leaf(struct walk *walk, struct blob blob, const struct registers *at)
{
    if (blob.kind == BLOB_STUB && at->pc == blob_part(blob.address, &walk->layout->blob.code) &&
        try_jumped_to(walk, at))
        return true;
    return follow_frame_pointers(walk, *at) || try_frameless_leaf(walk, at) ||
           try_interpreted(walk, at);
}

/* Between the interpreter's and the compilers' ways to pass arguments. */
static bool from_adapter(struct walk *walk, struct blob blob, const struct registers *at)
{
    if (midp_has_set_r13(blob.address, at->pc))
        return try_caller_in_r13(walk, at);
    /* A collector's barrier saves all registers here, and may have aligned the stack for that. */
    const uintptr_t pushed = midp_pushed_bytes(at->pc, end_of(walk->layout, blob));
    if (pushed > WORD) {
        const uintptr_t end = aligned_end(at->sp + pushed);
        return try_unsure_caller(walk, (struct frame){caller_at(end).pc, end, at->fp});
    }
    return at->sp % FRAME_ALIGNMENT != 0 ? try_caller(walk, caller_on_top(at))
                                         : try_unsure_caller(walk, caller_on_top(at));
}

IN_SAMPLING bool midp_walk_from_registers(struct walk *walk, const void *ucontext)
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

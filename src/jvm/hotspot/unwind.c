/* Below the top frame the JVM's own rules hold, and each step checks them. */
#include "jvm/hotspot/unwind.h"

#include "base/hot.h"
#include "jvm/hotspot/heap_frames.h"

/* A top frame that has led through so many others is right, though the bottom has not been seen. */
#define CONVINCING_STEPS 16

#define INTERPRETED_AT_ONCE 16

enum step {
    STEP_FAILED,
    STEP_TO_CALLER, /* of a Java method */
    STEP_OVER_STUB,
    STEP_DONE,
};

static IN_SAMPLING enum step step_to_anchor(struct walk *walk, uintptr_t anchor,
                                            struct frame *frame)
{
    const struct layout *layout = walk->layout;
    *frame = (struct frame){peek(anchor + layout->anchor.pc), peek(anchor + layout->anchor.sp),
                            peek(anchor + layout->anchor.fp)};
    if (frame->sp == 0) {
        walk->outcome = MID_HOTSPOT_WHOLE;
        return STEP_DONE;
    }
    if (frame->pc == 0)
        frame->pc = caller_at(frame->sp).pc;
    return STEP_OVER_STUB;
}

static enum step step_over_entry(struct walk *walk, struct frame *frame)
{
    if (frame->fp < frame->sp || !range_has(walk->stack, frame->fp))
        return STEP_FAILED;
    const uintptr_t wrapper = peek_slot(frame->fp, SLOT_CALL_WRAPPER);
    return wrapper > frame->fp && is_call_wrapper(walk, wrapper)
               ? step_to_anchor(walk, wrapper + walk->layout->call_wrapper.anchor, frame)
               : STEP_FAILED;
}

static enum step step_over_upcall(struct walk *walk, struct blob blob, struct frame *frame)
{
    const struct layout *layout = walk->layout;
    /* Where the tables do not have it, it is still the blob's last field. */
    uintptr_t field = layout->blob.upcall_data != NO_FIELD
                          ? blob.address + layout->blob.upcall_data
                          : blob_part(blob.address, &layout->blob.header_end) - WORD;
    uintptr_t anchor = frame->sp + (uint32_t)peek32(field);
    return anchor < frame->fp && range_has(walk->stack, frame->fp)
               ? step_to_anchor(walk, anchor, frame)
               : STEP_FAILED;
}

/* Each interpreted frame takes two cache misses in a row. Those of several frames can overlap. */
static void prefetch_interpreted(const struct walk *walk, struct frame frame)
{
    const struct layout *layout = walk->layout;
    uintptr_t fields[INTERPRETED_AT_ONCE];
    size_t count = 0;
    while (count < INTERPRETED_AT_ONCE && range_has(layout->interpreter, frame.pc) &&
           range_has(walk->stack, frame.fp)) {
        const uintptr_t method = peek_slot(frame.fp, SLOT_METHOD);
        if (!could_be_pointer(method))
            break;
        __builtin_prefetch((const void *)(fields[count++] = method + layout->method.const_method));
        frame = caller_of_interpreted(frame.fp);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch((const void *)(peek(fields[i]) + layout->const_method.code_size));
}

static enum step step_over_interpreted(struct walk *walk, struct frame *frame)
{
    if (frame->fp <= frame->sp || !range_has(walk->stack, frame->fp) ||
        !add_interpreted_at(walk, frame->fp))
        return STEP_FAILED;
    *frame = caller_of_interpreted(frame->fp);
    return STEP_TO_CALLER;
}

static enum step step_by_size(const struct walk *walk, struct frame *frame, uintptr_t size,
                              enum step step)
{
    if (!range_has(walk->stack, frame->sp + size))
        return STEP_FAILED;
    *frame = caller_at(frame->sp + size);
    return step;
}

/* `frame` is the first one beyond a continuation's frames on the stack. */
static enum step step_through_heap(struct walk *walk, struct frame *frame, bool is_thawing)
{
    const size_t count = walk->count;
    if (midp_add_heap_frames(walk, frame, is_thawing))
        return STEP_TO_CALLER;
    forget_frames_from(walk, count);
    walk->outcome = MID_HOTSPOT_CUT_AT_CONTINUATION;
    return STEP_DONE;
}

static IN_SAMPLING enum step step_over_blob(struct walk *walk, struct frame *frame,
                                            bool called_java)
{
    const bool is_aligned = frame->sp % FRAME_ALIGNMENT == 0;
    const uintptr_t recalled_size = is_aligned ? midp_add_from_memo(walk, frame->pc, frame->sp) : 0;
    if (recalled_size)
        return step_by_size(walk, frame, recalled_size, STEP_TO_CALLER);
    const struct blob blob = midp_find_blob(walk->layout, frame->pc);
    const uintptr_t size = blob.address ? frame_size(walk->layout, blob) : 0;
    if (is_java(blob))
        return is_aligned && midp_add_caller(walk, blob, *frame, called_java)
                   ? step_by_size(walk, frame, size, STEP_TO_CALLER)
                   : STEP_FAILED;
    if (blob.kind == BLOB_UPCALL)
        return step_over_upcall(walk, blob, frame);
    if (blob.kind != BLOB_STUB)
        return STEP_FAILED;
    if (is_return_barrier(frame->pc))
        return step_through_heap(walk, frame, false);
    /* No other stub calls Java. */
    return called_java ? STEP_FAILED : step_by_size(walk, frame, size, STEP_OVER_STUB);
}

IN_SAMPLING bool midp_unwind(struct walk *walk, struct frame frame, bool called_java)
{
    size_t interpreted = 0; /* frames in a row */
    for (size_t steps = 0; walk->count <= walk->capacity || steps < CONVINCING_STEPS; steps++) {
        const uintptr_t sp = frame.sp;
        enum step step;
        if (!range_has(walk->stack, sp))
            return false;
        interpreted = range_has(walk->layout->interpreter, frame.pc) ? interpreted + 1 : 0;
        if (interpreted % INTERPRETED_AT_ONCE == 1)
            prefetch_interpreted(walk, frame);
        if (interpreted > 0)
            step = step_over_interpreted(walk, &frame);
        else if (frame.pc == walk->layout->call_stub_return_address)
            step = step_over_entry(walk, &frame);
        else
            step = step_over_blob(walk, &frame, called_java);
        if (step == STEP_DONE)
            return true;
        if (step == STEP_FAILED || frame.sp <= sp)
            return false;
        called_java = step == STEP_TO_CALLER;
    }
    return true;
}

/* On aarch64 the barrier at a compiled method's entry sets an anchor, where there is no site. */
static bool is_at_entry_barrier(const struct layout *layout, struct blob blob, uintptr_t pc)
{
    return blob.kind == BLOB_COMPILED && !is_past_code(layout, blob, pc) &&
           midp_find_site(layout, blob.address, pc).pc != pc;
}

IN_SAMPLING bool midp_unwind_anchor(struct walk *walk, uintptr_t anchor)
{
    struct frame frame;
    if (step_to_anchor(walk, anchor, &frame) == STEP_DONE)
        return true;
    /* A freeze moves the anchor's sp to the entry first, while its pc is still a frozen frame's. */
    if (frame.sp == innermost_entry(walk))
        return midp_add_continuation_entry(walk, frame.sp, &frame) &&
               midp_unwind(walk, frame, true);
    const struct layout *layout = walk->layout;
    const struct blob blob = range_has(layout->interpreter, frame.pc)
                                 ? (struct blob){0, BLOB_NONE}
                                 : midp_find_blob(layout, frame.pc);
    if (!is_at_entry_barrier(layout, blob, frame.pc))
        return midp_unwind(walk, frame, false);
    add_entered(walk, blob);
    return step_by_size(walk, &frame, frame_size(layout, blob), STEP_TO_CALLER) != STEP_FAILED &&
           midp_unwind(walk, frame, true);
}

/* While it fills the new frames, JDK 17 and later clear the anchor's sp, but leave its fp. */
static bool step_over_deoptimizing_stub(struct walk *walk, uintptr_t anchor, struct frame *frame)
{
    if (step_to_anchor(walk, anchor, frame) != STEP_DONE)
        return !range_has(walk->layout->interpreter, frame->pc) &&
               step_over_blob(walk, frame, false) == STEP_OVER_STUB;
    if (!frame->pc || !range_has(walk->stack, frame->fp))
        return false;
    *frame = caller_at(frame->fp + 2 * WORD);
    return range_has(walk->layout->interpreter, frame->pc);
}

bool midp_unwind_deoptimizing(struct walk *walk, uintptr_t anchor, uintptr_t list)
{
    const struct layout *layout = walk->layout;
    struct frame frame;
    if (!step_over_deoptimizing_stub(walk, anchor, &frame))
        return false;
    if (!range_has(layout->interpreter, frame.pc)) /* the compiled frame is still there */
        return midp_unwind(walk, frame, false);
    uintptr_t listed = list + layout->deoptimized.size - layout->deoptimized.frame_size;
    for (int32_t left = peek32(list + layout->deoptimized.count); left > 0; left--) {
        const int32_t location = peek32(listed + layout->deoptimized.location);
        if (!range_has(layout->interpreter, frame.pc) || frame.fp < frame.sp ||
            !range_has(walk->stack, frame.fp) ||
            !midp_add_interpreted(walk, peek(listed + layout->deoptimized.method), 0,
                                  location > 0 ? (uintptr_t)location : 0))
            return false;
        frame = caller_of_interpreted(frame.fp);
        listed += layout->deoptimized.frame_size;
    }
    return midp_unwind(walk, frame, true);
}

bool midp_unwind_thawing(struct walk *walk, uintptr_t sp)
{
    struct frame frame = {.sp = sp};
    return step_through_heap(walk, &frame, true) == STEP_DONE ? false
                                                              : midp_unwind(walk, frame, true);
}

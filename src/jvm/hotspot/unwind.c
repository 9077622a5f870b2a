/* Below the top frame the JVM's own rules hold, and each step checks them. */
#include "jvm/hotspot/unwind.h"

#include "base/hot.h"

/* A guess that has led through so many frames is right, though the bottom has not been seen. */
#define CONVINCING_STEPS 16

#define INTERPRETED_AT_ONCE 16

enum step {
    STEP_FAILED,
    STEP_TO_CALLER, /* of a Java method */
    STEP_OVER_STUB,
    STEP_DONE,
};

IN_SAMPLING bool midp_add_interpreted(struct walk *walk, uintptr_t fp, uintptr_t bcp)
{
    const struct layout *layout = walk->layout;
    uintptr_t method = peek_slot(fp, SLOT_METHOD);
    if (!could_be_pointer(method))
        return false;
    uintptr_t const_method = peek(method + layout->method.const_method);
    if (!could_be_pointer(const_method))
        return false;
    struct range code = {const_method + layout->const_method.size,
                         peek16(const_method + layout->const_method.code_size)};
    if (!range_has(code, bcp))
        bcp = peek_slot(fp, layout->bcp_slot);
    if (code.size == 0) {
        add_frame(walk, method, -1, MID_FRAME_NATIVE);
        return bcp == 0 || bcp == code.start;
    }
    /* During a collection JDK 8 keeps an index there. */
    uintptr_t location = bcp < code.size ? bcp : bcp - code.start;
    add_frame(walk, method, (int32_t)location, MID_FRAME_INTERPRETED);
    return location < code.size;
}

IN_SAMPLING bool midp_add_compiled(struct walk *walk, struct blob blob, uint32_t offset,
                                   bool only_outermost)
{
    const struct scopes scopes = scopes_of(walk->layout, blob.address);
    while (offset != 0) {
        struct scope scope = read_scope(walk->layout, scopes, offset);
        if (scope.caller == 0 || !only_outermost)
            add_frame(walk, scope.method, scope.location,
                      scope.caller ? MID_FRAME_INLINED : compiler_of(walk->layout, blob.address));
        if (scope.caller == 0)
            return scope.method == method_of(walk->layout, blob);
        /* A caller's scope is written first, which also bounds this loop. */
        offset = scope.caller < offset && scope.method ? scope.caller : 0;
    }
    return false;
}

IN_SAMPLING bool midp_is_entry_frame(const struct walk *walk, uintptr_t fp)
{
    /* A JavaCallWrapper is on the stack, and starts with its thread. */
    uintptr_t wrapper = peek_slot(fp, SLOT_CALL_WRAPPER);
    return wrapper > fp && range_has(walk->stack, wrapper) && peek(wrapper) == walk->thread;
}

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
    if (frame->fp < frame->sp || !range_has(walk->stack, frame->fp) ||
        !midp_is_entry_frame(walk, frame->fp))
        return STEP_FAILED;
    uintptr_t wrapper = peek_slot(frame->fp, SLOT_CALL_WRAPPER);
    return step_to_anchor(walk, wrapper + walk->layout->call_wrapper.anchor, frame);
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
        !midp_add_interpreted(walk, frame->fp, 0))
        return STEP_FAILED;
    *frame = caller_of_interpreted(frame->fp);
    return STEP_TO_CALLER;
}

IN_SAMPLING bool midp_add_site(struct walk *walk, struct blob blob, struct site site)
{
    if (walk->new_site_count < MOST_NEW_SITES)
        walk->new_sites[walk->new_site_count++] = (struct new_site){
            site.pc, blob.address, site.scope, (uint32_t)walk->count, site.compile_id};
    return midp_add_compiled(walk, blob, site.scope, false);
}

static bool add_compiled_caller(struct walk *walk, struct blob blob, struct frame frame,
                                bool called_java)
{
    const struct layout *layout = walk->layout;
    if (is_past_code(layout, blob, frame.pc))
        frame.pc = peek(frame.sp + (uint32_t)peek32(blob.address + layout->nmethod.original_pc));
    const struct site site = midp_find_site(layout, blob.address, frame.pc);
    return (site.pc == frame.pc || !called_java) && midp_add_site(walk, blob, site);
}

static enum step step_by_size(const struct walk *walk, struct frame *frame, uintptr_t size,
                              enum step step)
{
    if (!range_has(walk->stack, frame->sp + size))
        return STEP_FAILED;
    *frame = caller_at(frame->sp + size);
    return step;
}

IN_SAMPLING uintptr_t midp_add_from_memo(struct walk *walk, uintptr_t pc, uintptr_t sp)
{
    struct site_frames frames;
    if (walk->erases_memos)
        midp_site_erase(walk->memos, pc);
    if (!walk->memos || walk->erases_memos || sp % FRAME_ALIGNMENT != 0 ||
        walk->count > MOST_RECALLED_FRAMES - MOST_SITE_FRAMES ||
        !midp_site_recall(walk->memos, pc, &frames))
        return 0;
    /* The caller's memo is then fetched while this nmethod is. */
    if (range_has(walk->stack, sp + frames.frame_size))
        prefetch_site_memo(walk->memos, caller_at(sp + frames.frame_size).pc);
    if (!is_same_nmethod(frames.nmethod, marks_of_nmethod(walk->layout, frames.nmethod.address)))
        return 0;
    for (size_t i = 0; i < frames.count; i++) {
        walk->are_ids[walk->count / 64] |= UINT64_C(1) << walk->count % 64;
        add_frame(walk, frames.ids[i], frames.locations[i],
                  i + 1 < frames.count ? MID_FRAME_INLINED : frames.compiler);
    }
    return frames.frame_size;
}

static enum step step_over_blob(struct walk *walk, struct frame *frame, bool called_java)
{
    const uintptr_t recalled_size = midp_add_from_memo(walk, frame->pc, frame->sp);
    if (recalled_size)
        return step_by_size(walk, frame, recalled_size, STEP_TO_CALLER);
    const struct blob blob = midp_find_blob(walk->layout, frame->pc);
    switch (blob.kind) {
    case BLOB_COMPILED:
        if (frame->sp % FRAME_ALIGNMENT != 0 ||
            !add_compiled_caller(walk, blob, *frame, called_java))
            return STEP_FAILED;
        break;
    case BLOB_NATIVE:
        add_frame(walk, method_of(walk->layout, blob), -1, MID_FRAME_NATIVE);
        break;
    case BLOB_UPCALL:
        return step_over_upcall(walk, blob, frame);
    case BLOB_STUB:
        if (called_java && midp_is_return_barrier(frame->pc)) {
            walk->outcome = MID_HOTSPOT_CUT_AT_CONTINUATION;
            return STEP_DONE;
        }
        /* No other stub calls Java. */
        if (called_java)
            return STEP_FAILED;
        break;
    default:
        return STEP_FAILED;
    }
    return step_by_size(walk, frame, frame_size(walk->layout, blob),
                        is_java(blob) ? STEP_TO_CALLER : STEP_OVER_STUB);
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

bool midp_unwind_anchor(struct walk *walk, uintptr_t anchor)
{
    struct frame frame;
    return step_to_anchor(walk, anchor, &frame) == STEP_DONE || midp_unwind(walk, frame, false);
}

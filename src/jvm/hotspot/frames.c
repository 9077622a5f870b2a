/* Adding the methods of one frame, wherever that is: on the stack, in the heap, or half built. */
#include "jvm/hotspot/frames.h"

#include "base/hot.h"

IN_SAMPLING bool midp_add_interpreted(struct walk *walk, uintptr_t method, uintptr_t bcp,
                                      uintptr_t saved_bcp)
{
    const struct layout *layout = walk->layout;
    if (!could_be_pointer(method))
        return false;
    uintptr_t const_method = peek(method + layout->method.const_method);
    if (!could_be_pointer(const_method))
        return false;
    struct range code = {const_method + layout->const_method.size,
                         peek16(const_method + layout->const_method.code_size)};
    if (!range_has(code, bcp))
        bcp = saved_bcp;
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
    for (const size_t first = walk->count; offset != 0;) {
        struct scope scope = read_scope(walk->layout, scopes, offset, walk->count == first);
        if (scope.caller == 0) {
            add_frame(walk, scope.method, scope.location, compiler_of(walk->layout, blob.address));
            return scope.method == method_of(walk->layout, blob);
        }
        if (!only_outermost)
            add_frame(walk, scope.method, scope.location, MID_FRAME_INLINED);
        /* A caller's scope is written first, which also bounds this loop. */
        offset = scope.caller < offset && scope.method ? scope.caller : 0;
    }
    return false;
}

IN_SAMPLING bool midp_add_site(struct walk *walk, struct blob blob, struct site site)
{
    if (walk->new_site_count < MOST_NEW_SITES)
        walk->new_sites[walk->new_site_count++] = (struct new_site){
            site.pc, blob.address, site.scope, (uint32_t)walk->count, site.compile_id};
    return midp_add_compiled(walk, blob, site.scope, false);
}

IN_SAMPLING uintptr_t midp_add_from_memo(struct walk *walk, uintptr_t pc, uintptr_t sp)
{
    struct site_frames frames;
    if (walk->erases_memos)
        midp_site_erase(walk->memos, pc);
    if (!walk->memos || walk->erases_memos ||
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

void midp_add_native(struct walk *walk, uintptr_t method)
{
    /* The last of these is the outermost continuation's. */
    if (method == walk->jvm->continuations.enter_special)
        walk->carrier_from = walk->count;
    add_frame(walk, method, -1, MID_FRAME_NATIVE);
}

IN_SAMPLING bool midp_add_caller(struct walk *walk, struct blob blob, struct frame frame,
                                 bool called_java)
{
    const struct layout *layout = walk->layout;
    if (blob.kind == BLOB_NATIVE) {
        midp_add_native(walk, method_of(layout, blob));
        return true;
    }
    if (is_past_code(layout, blob, frame.pc))
        frame.pc = peek(frame.sp + (uint32_t)peek32(blob.address + layout->nmethod.original_pc));
    const struct site site = midp_find_site(layout, blob.address, frame.pc);
    return (site.pc == frame.pc || !called_java) && midp_add_site(walk, blob, site);
}

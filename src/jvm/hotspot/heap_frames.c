#include "jvm/hotspot/heap_frames.h"

/* Of a ContinuationEntry, which is the frame of enterSpecial. They are in no table. */
#define ENTRY_PARENT 8
#define ENTRY_CONTINUATION 16

#define MOST_CHUNKS 65536

static uintptr_t follow_field(const struct continuations *known, uintptr_t object, uintptr_t field)
{
    return could_be_pointer(object) ? midp_load_reference(&known->references, object + field)
                                    : MAY_BE_MOVING;
}

static uintptr_t continuation_of(const struct walk *walk, uintptr_t entry, size_t entries_inside)
{
    const struct continuations *known = &walk->jvm->continuations;
    const uintptr_t object = midp_load_root(&known->references, entry + ENTRY_CONTINUATION);
    if (known->references.form != REFERENCES_OF_Z)
        return object;
    /* That reference has no colour, and is sure only if the same object is reached through the
     * heap. */
    const uintptr_t thread =
        follow_field(known, peek(walk->thread + walk->layout->heap.thread_object), 0);
    uintptr_t reached = follow_field(known, thread, known->thread.continuation);
    for (; entries_inside > 0; entries_inside--)
        reached = follow_field(known, reached, known->continuation.parent);
    return reached == object ? object : MAY_BE_MOVING;
}

/* ---- Frames ---- */

/* In a chunk, an interpreted frame's pointers into the stack are distances in words. */
static uintptr_t relative_slot(uintptr_t base, intptr_t slot)
{
    return base + peek_slot(base, slot) * WORD;
}

struct place {
    uintptr_t sp;       /* just above the frame's pc */
    uintptr_t frame_sp; /* higher, if an interpreted callee has made room for its locals */
    uintptr_t end;
    uintptr_t last_pc, last_fp; /* of the frame that was added last */
};

static bool add_interpreted(struct walk *walk, struct place *at)
{
    const uintptr_t fp = at->last_fp = relative_slot(at->sp - 2 * WORD, 0);
    if (fp <= at->sp || fp >= at->end || !add_interpreted_at(walk, fp))
        return false;
    const bool is_last = relative_slot(fp, SLOT_LOCALS) + WORD >= at->end;
    at->sp = is_last ? at->end : fp + 2 * WORD;
    at->frame_sp = relative_slot(fp, SLOT_CALLERS_SP);
    return true;
}

/* A thread that has yielded for a monitor can have a stub's frame, or a wrapper's, on top. */
static bool add_compiled(struct walk *walk, struct place *at)
{
    if (at->frame_sp < at->sp || at->frame_sp >= at->end)
        return false;
    uintptr_t size = midp_add_from_memo(walk, at->last_pc, at->frame_sp);
    if (!size) {
        const struct blob blob = midp_find_blob(walk->layout, at->last_pc);
        const struct frame frame = {.pc = at->last_pc, .sp = at->frame_sp};
        if (is_java(blob) ? !midp_add_caller(walk, blob, frame, true)
                          : blob.kind != BLOB_STUB || walk->count > 0)
            return false;
        size = frame_size(walk->layout, blob);
    }
    at->sp = at->frame_sp += size;
    return (intptr_t)size > 0;
}

static bool add_chunk(struct walk *walk, uintptr_t chunk, struct place *at)
{
    const struct continuations *known = &walk->jvm->continuations;
    const uintptr_t size = (uint32_t)peek32(chunk + known->chunk.size),
                    top = (uint32_t)peek32(chunk + known->chunk.sp);
    const uintptr_t bottom = known->chunk.bottom != NO_FIELD
                                 ? (uint32_t)peek32(chunk + known->chunk.bottom)
                                 : size - (uint32_t)peek32(chunk + known->chunk.argument_size);
    if (size == 0 || top > size || bottom > size)
        return false;
    at->sp = at->frame_sp = chunk + known->chunk.frames + top * WORD;
    at->end = chunk + known->chunk.frames + bottom * WORD;
    /* The last frame's fp and return address may lie within the chunk. */
    while (at->sp < at->end - 2 * WORD && walk->count <= walk->capacity) {
        at->last_pc = caller_at(at->sp).pc;
        if (range_has(walk->layout->interpreter, at->last_pc) ? !add_interpreted(walk, at)
                                                              : !add_compiled(walk, at))
            return false;
    }
    /* Before a freeze an empty chunk's bottom moves first. What then seems a frame does not fit. */
    return at->sp <= chunk + known->chunk.frames + size * WORD;
}

static bool ends_at_first_frame(const struct walk *walk, const struct place *at)
{
    const uintptr_t enter = walk->jvm->continuations.enter;
    if (range_has(walk->layout->interpreter, at->last_pc))
        return peek_slot(at->last_fp, SLOT_METHOD) == enter;
    const struct blob blob = midp_find_blob(walk->layout, at->last_pc);
    return is_java(blob) && method_of(walk->layout, blob) == enter;
}

/* ---- Chunks ---- */

/* The chunks that a walk has been through. */
struct trail {
    size_t count;
    uint64_t digest; /* of their addresses */
};

static uintptr_t next_chunk(const struct walk *walk, uintptr_t from, struct trail *trail)
{
    const struct continuations *known = &walk->jvm->continuations;
    const uintptr_t chunk =
        follow_field(known, from, trail->count++ ? known->chunk.parent : known->continuation.tail);
    trail->digest = trail->digest * 31 + chunk;
    return chunk;
}

static bool add_chunks(struct walk *walk, uintptr_t continuation, bool is_thawing,
                       struct trail *trail)
{
    struct place at = {.last_pc = 0};
    for (uintptr_t chunk = continuation; walk->count <= walk->capacity;) {
        if (!(chunk = next_chunk(walk, chunk, trail)))
            return at.last_pc ? ends_at_first_frame(walk, &at) : is_thawing;
        if (!could_be_pointer(chunk) || trail->count > MOST_CHUNKS || !add_chunk(walk, chunk, &at))
            return false;
    }
    return true;
}

static bool leads_the_same_way(const struct walk *walk, uintptr_t continuation, struct trail first)
{
    struct trail again = {0, 0};
    for (uintptr_t chunk = continuation; again.count < first.count;)
        chunk = next_chunk(walk, chunk, &again);
    return again.digest == first.digest;
}

bool midp_add_continuation_entry(struct walk *walk, uintptr_t entry, struct frame *caller)
{
    const uintptr_t method = walk->jvm->continuations.enter_special;
    const struct blob wrapper = {peek(method + walk->layout->method.code), BLOB_NATIVE};
    if (!wrapper.address)
        return false;
    midp_add_native(walk, method);
    *caller = caller_at(entry + frame_size(walk->layout, wrapper));
    return true;
}

bool midp_add_heap_frames(struct walk *walk, struct frame *frame, bool is_thawing)
{
    const struct references *references = &walk->jvm->continuations.references;
    uintptr_t entry = innermost_entry(walk);
    size_t entries_inside = 0;
    for (; entry && entry < frame->sp && peek(entry + ENTRY_PARENT) > entry; entries_inside++)
        entry = peek(entry + ENTRY_PARENT);
    if (entry < frame->sp || !range_has(walk->stack, entry))
        return false;
    const uint64_t mark = pause_mark(references);
    if (mark % 2 != 0)
        return false;

    struct trail trail = {0, 0};
    if (!add_chunks(walk, continuation_of(walk, entry, entries_inside), is_thawing, &trail))
        return false;
    /* Pairs with the garbage collector's moves, or the checks could be older than the frames. */
    atomic_thread_fence(memory_order_acquire);
    return leads_the_same_way(walk, continuation_of(walk, entry, entries_inside), trail) &&
           pause_mark(references) == mark && midp_add_continuation_entry(walk, entry, frame);
}

bool midp_is_in_nested_continuation(const struct walk *walk)
{
    const uintptr_t entry = innermost_entry(walk);
    return entry && peek(entry + ENTRY_PARENT);
}

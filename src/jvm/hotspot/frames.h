/* What every step of a walk uses: the JVM's fixed facts, a frame, and the stack found so far. */
#ifndef MIDP_HOTSPOT_FRAMES_H
#define MIDP_HOTSPOT_FRAMES_H

#include "jvm/common/threads.h"
#include "jvm/hotspot/continuations.h"
#include "jvm/hotspot/site_memo.h"

#include <methodid/hotspot.h>

/* Only the frames this near the leaf are taken from site memos. */
#define MOST_RECALLED_FRAMES 2048
#define MOST_NEW_SITES 16
#define NO_CARRIER SIZE_MAX

/* What stays the same for the life of the JVM. */
struct jvm {
    struct layout layout;
    struct thread_key threads;
    uintptr_t libraries; /* the loader's first link_map */
    struct continuations continuations;
};

struct frame {
    uintptr_t pc, sp, fp;
};

/* A compiled caller that had no memo. It gets one when its frames have their IDs. */
struct new_site {
    uintptr_t pc, nmethod;
    uint32_t scope;
    uint32_t first;     /* the index of its innermost frame */
    int32_t compile_id; /* as it was before the scopes were read */
};

struct walk {
    const struct jvm *jvm;
    const struct layout *layout;
    uintptr_t thread;
    struct range stack;
    uint64_t *methods;
    int32_t *locations; /* may be NULL, as may the next */
    uint8_t *kinds;
    size_t capacity;
    size_t count; /* may pass the capacity */
    mid_hotspot_outcome outcome;
    size_t carrier_from; /* the index of the carrier's newest frame, or NO_CARRIER */
    bool is_leaf_inexact;

    struct site_memos *memos; /* NULL to use none */
    bool erases_memos;        /* in place of using them, since one has given a retired ID */
    size_t new_site_count;
    struct new_site new_sites[MOST_NEW_SITES];
    uint64_t are_ids[MOST_RECALLED_FRAMES / 64]; /* a bit for each of `methods` that is an ID */
};

static inline struct frame caller_of_interpreted(uintptr_t fp)
{
    return (struct frame){without_signature(peek_slot(fp, SLOT_RETURN)),
                          callers_sp_from(fp + 2 * WORD, peek_slot(fp, SLOT_CALLERS_SP)),
                          peek_slot(fp, SLOT_CALLERS_FP)};
}

/* For any other frame, which ends at `end` with its caller's fp and the return address. */
static inline struct frame caller_at(uintptr_t end)
{
    return (struct frame){without_signature(peek_slot(end, -1)), end, peek_slot(end, -2)};
}

static inline void add_frame(struct walk *walk, uintptr_t method, int32_t location,
                             mid_frame_kind kind)
{
    if (walk->count < walk->capacity) {
        walk->methods[walk->count] = method;
        if (walk->locations)
            walk->locations[walk->count] = location;
        if (walk->kinds)
            walk->kinds[walk->count] = (uint8_t)kind;
    }
    walk->count++;
}

/* For a compiled method that has yet to run any of its bytecodes. */
static inline void add_entered(struct walk *walk, struct blob blob)
{
    add_frame(walk, method_of(walk->layout, blob), 0, compiler_of(walk->layout, blob.address));
}

static inline void forget_frames_from(struct walk *walk, size_t count)
{
    for (size_t i = count; i < walk->count && i < MOST_RECALLED_FRAMES; i++)
        walk->are_ids[i / 64] &= ~(UINT64_C(1) << i % 64);
    while (walk->new_site_count > 0 && walk->new_sites[walk->new_site_count - 1].first >= count)
        walk->new_site_count--;
    if (walk->carrier_from >= count)
        walk->carrier_from = NO_CARRIER;
    walk->count = count;
}

/* Each of these is false if what it finds makes no sense. The caller then forgets the frames. */

/* `bcp` is tried before the one that the frame has saved. */
bool midp_add_interpreted(struct walk *walk, uintptr_t method, uintptr_t bcp, uintptr_t saved_bcp);

static inline bool add_interpreted_at(struct walk *walk, uintptr_t fp)
{
    return midp_add_interpreted(walk, peek_slot(fp, SLOT_METHOD), 0,
                                peek_slot(fp, walk->layout->bcp_slot));
}

/* Adds a scope of compiled code, and those into which it is inlined. */
bool midp_add_compiled(struct walk *walk, struct blob blob, uint32_t scope, bool only_outermost);

/* Adds the scopes of a site, and gives the site a memo. */
bool midp_add_site(struct walk *walk, struct blob blob, struct site site);

/* Adds the IDs at a site, for a frame at `sp`, and returns the frame's size; 0 without a memo. */
uintptr_t midp_add_from_memo(struct walk *walk, uintptr_t pc, uintptr_t sp);

/* For the frame of a native method's wrapper. */
void midp_add_native(struct walk *walk, uintptr_t method);

/* For a frame of compiled code or of a wrapper, which has called Java, or else a stub or the JVM.
 */
bool midp_add_caller(struct walk *walk, struct blob blob, struct frame frame, bool called_java);

#endif

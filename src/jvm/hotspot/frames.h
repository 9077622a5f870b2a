/* What every step of a walk uses: the JVM's fixed facts, a frame, and the stack found so far. */
#ifndef MIDP_HOTSPOT_FRAMES_H
#define MIDP_HOTSPOT_FRAMES_H

#include "jvm/common/threads.h"
#include "jvm/hotspot/site_memo.h"

#include <methodid/hotspot.h>

#define MOST_METHOD_ENTRIES 64

/* Only the frames this near the leaf are taken from site memos. */
#define MOST_RECALLED_FRAMES 2048
#define MOST_NEW_SITES 16

/* A piece of the interpreter by which methods of one kind are entered. */
struct method_entry {
    struct range code;
    uintptr_t frame_from; /* from here on, fp is the new frame's; 0 if it makes none */
};

/* What stays the same for the life of the JVM. */
struct jvm {
    struct layout layout;
    struct range library; /* libjvm's code */
    struct thread_key threads;
    struct method_entry entries[MOST_METHOD_ENTRIES];
    unsigned entry_count;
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
    size_t carrier_from; /* the index of the carrier's newest frame; 0 for none */
    bool is_leaf_inexact;

    struct site_memos *memos; /* NULL to use none */
    bool erases_memos;        /* in place of using them, since one has given a retired ID */
    size_t new_site_count;
    struct new_site new_sites[MOST_NEW_SITES];
    uint64_t are_ids[MOST_RECALLED_FRAMES / 64]; /* a bit for each of `methods` that is an ID */
};

static inline struct frame caller_of_interpreted(uintptr_t fp)
{
    return (struct frame){peek_slot(fp, SLOT_RETURN), peek_slot(fp, SLOT_CALLERS_SP),
                          peek_slot(fp, SLOT_CALLERS_FP)};
}

/* For any other frame, which ends at `end` with its caller's fp and the return address. */
static inline struct frame caller_at(uintptr_t end)
{
    return (struct frame){peek_slot(end, -1), end, peek_slot(end, -2)};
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

/* After a guess that has failed. */
static inline void forget_frames_from(struct walk *walk, size_t count)
{
    for (size_t i = count; i < walk->count && i < MOST_RECALLED_FRAMES; i++)
        walk->are_ids[i / 64] &= ~(UINT64_C(1) << i % 64);
    while (walk->new_site_count > 0 && walk->new_sites[walk->new_site_count - 1].first >= count)
        walk->new_site_count--;
    walk->count = count;
}

#endif

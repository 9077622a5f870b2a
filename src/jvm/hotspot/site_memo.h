/*
 * The frames at the compiled return addresses that were sampled lately. Signal-safe.
 *
 * A site's memo spares a sample the search for the blob and the site, the scopes, and a check of
 * each inlined method. It holds while the same nmethod is there, for these reasons:
 *
 * - An nmethod's code and scopes never change. While it has a frame, its methods are not freed,
 *   not even old versions, so no other method can have taken their addresses.
 * - HotSpot never gives a compile ID twice.
 * - A freed nmethod's compile ID may stay in memory, even while another blob covers the address.
 *   But then its block is not in use, or has another length, or starts another kind of blob.
 *   One that is dead but not yet freed has no method, up to JDK 19.
 *
 * The IDs may still have been retired, so the caller marks them, and walks again if one is not
 * live.
 */
#ifndef MIDP_HOTSPOT_SITE_MEMO_H
#define MIDP_HOTSPOT_SITE_MEMO_H

#include "base/atomics.h"
#include "jvm/hotspot/code.h"

#include <methodid/methodid.h>

#define SITE_MEMO_BITS 13
#define FRAMES_IN_MEMO 8
#define MOST_SITE_FRAMES ((size_t)4 * FRAMES_IN_MEMO) /* a deep site goes on in the next memos */

/* All that tells one nmethod from whatever was at its address before. */
struct nmethod_marks {
    uintptr_t address, header_end; /* the second differs for each kind of blob */
    int32_t block_length, compile_id;
};

/* Innermost first. */
struct site_frames {
    struct nmethod_marks nmethod;
    uintptr_t frame_size;
    mid_frame_kind compiler;
    size_t count;
    mid_id ids[MOST_SITE_FRAMES];
    int32_t locations[MOST_SITE_FRAMES];
};

struct site_memo {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t sequence; /* as in seqlock.h */
    uintptr_t pc;
    struct nmethod_marks nmethod;
    uint32_t frame_size;
    uint8_t first, count; /* the index of ids[0] among the site's frames, and their number */
    uint8_t compiler;
    uint16_t locations[FRAMES_IN_MEMO]; /* plus 1 */
    mid_id ids[FRAMES_IN_MEMO];
};

struct site_memos {
    struct site_memo of[1 << SITE_MEMO_BITS];
};

static inline size_t home_of_site(uintptr_t pc)
{
    return (pc * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - SITE_MEMO_BITS);
}

static inline void prefetch_site_memo(const struct site_memos *memos, uintptr_t pc)
{
    __builtin_prefetch(&memos->of[home_of_site(pc)]);
    __builtin_prefetch(memos->of[home_of_site(pc)].ids);
}

static inline struct nmethod_marks marks_of_nmethod(const struct layout *layout, uintptr_t nmethod)
{
    const uintptr_t block = nmethod - layout->heap_block.size;
    const bool is_alive =
        peek8(block + layout->heap_block.is_used) && peek(nmethod + layout->nmethod.method);
    return (struct nmethod_marks){
        .address = is_alive ? nmethod : 0,
        .header_end = blob_part(nmethod, &layout->blob.header_end),
        .block_length = peek32(block + layout->heap_block.length),
        .compile_id = peek32(nmethod + layout->nmethod.compile_id),
    };
}

static inline bool is_same_nmethod(struct nmethod_marks left, struct nmethod_marks right)
{
    return ((left.address ^ right.address) | (left.header_end ^ right.header_end) |
            (uint32_t)(left.block_length ^ right.block_length) |
            (uint32_t)(left.compile_id ^ right.compile_id)) == 0;
}

/* False unless `pc` has a memo. The memo is right only if frames->nmethod is still there. */
bool midp_site_recall(const struct site_memos *memos, uintptr_t pc, struct site_frames *frames);

/* For an nmethod that has a frame on this thread. It skips what another thread is writing. */
void midp_site_note(struct site_memos *memos, uintptr_t pc, const struct site_frames *frames);

void midp_site_erase(struct site_memos *memos, uintptr_t pc);

#endif

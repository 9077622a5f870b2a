/*
 * The IDs of the methods that were sampled lately. Signal-safe.
 *
 * A Method's address is reused all the time, and often with those of its class and its symbols. A
 * memo holds only if all of these are as they were, each for its own reason:
 *
 * - Its ID is still live, so its ClassLoaderData is the same one, and not another at that address:
 *   classes.c unloads the old before the new one's code runs.
 * - The Klass, which is not freed before its ClassLoaderData.
 * - The method's number, which a class never gives to another name and signature.
 * - Its version. Only a redefinition can change the lines or the source file under that number.
 * - The addresses of its names, should the JVM ever load a class without an event.
 */
#ifndef MIDP_HOTSPOT_MEMO_H
#define MIDP_HOTSPOT_MEMO_H

#include "base/atomics.h"
#include "jvm/hotspot/method.h"

/* A method may be in any memo of one set. */
#define SMALL_SET_BITS 11
#define SMALL_SET_SIZE 2
#define LARGE_SET_BITS 9
#define LARGE_SET_SIZE 8

struct memo {
    _Atomic uint64_t sequence; /* as in seqlock.h */
    struct method_marks marks;
    mid_id id;
};

/* Identifying a large method again takes long, so small ones must not push its memo out. */
struct memos {
    struct memo of_small[1 << SMALL_SET_BITS][SMALL_SET_SIZE];
    struct memo of_large[1 << LARGE_SET_BITS][LARGE_SET_SIZE];
};

static inline size_t hash_of_method(uintptr_t address, int bits)
{
    return (address * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - bits);
}

/* The ID that each Method had, or 0, for at most FRAMES_AT_ONCE. Only a live one is right. */
void midp_memo_recall(const struct memos *memos, const struct layout *layout,
                      const uint64_t *addresses, size_t count, mid_id *ids);

/* Does nothing if another thread is writing there, or the method's version is unknown. */
void midp_memo_note(struct memos *memos, const struct method_marks *marks, bool is_large,
                    mid_id id);

#endif

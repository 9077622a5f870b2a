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
 * - The bytes of its lines and source file, which a redefinition can change under that number.
 * - The addresses of its names, should the JVM ever load a class without an event.
 */
#ifndef MIDP_HOTSPOT_MEMO_H
#define MIDP_HOTSPOT_MEMO_H

#include "base/atomics.h"
#include "hotspot/method.h"

#define MEMO_BITS 11
#define MEMO_BYTES ((size_t)5 * CACHE_LINE) /* odd, which spreads the headers over the cache */

struct memo_header {
    uint64_t version; /* odd while it is being written */
    struct method_marks marks;
    mid_id id;
    uint16_t source_file_size, lines_size;
};

struct memo {
    struct memo_header header;
    char bytes[MEMO_BYTES - sizeof(struct memo_header)]; /* the source file, then the lines */
};

/* A method may be in either memo of a pair. */
struct memos {
    struct memo all[1 << MEMO_BITS];
};

/* The ID that each Method had, or 0, for at most FRAMES_AT_ONCE. Only a live one is right. */
void midp_memo_recall(const struct memos *memos, const struct layout *layout,
                      const uint64_t *addresses, size_t count, bool with_lines, mid_id *ids);

/* May do nothing: if the method is too large, or another thread is writing there. */
void midp_memo_note(struct memos *memos, const struct method *method, mid_id id);

#endif

/* Going through the methods among a profiler's frames, a chunk at a time. Signal-safe. */
#ifndef MIDP_FRAMES_H
#define MIDP_FRAMES_H

#include "base/sized.h"

#define FRAMES_AT_ONCE 64

struct frame_cursor {
    mid_frames frames;
    size_t next;
    size_t count; /* of the two arrays */
    uint64_t words[FRAMES_AT_ONCE];
    char *places[FRAMES_AT_ONCE];
};

static inline mid_status frames_open(const mid_frames *given, struct frame_cursor *cursor)
{
    mid_frames *frames = &cursor->frames;
    cursor->next = cursor->count = 0;
    mid_status status = given ? SIZED_READ(mid_frames, frames, given, given->size) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    if (frames->count > MID_MAX_BATCH)
        return MID_E_LIMIT;
    return frames->count == 0 || (frames->words && frames->stride >= sizeof(uint64_t))
               ? MID_OK
               : MID_E_ARGUMENT;
}

/* False when no method is left. */
static inline bool frames_gather(struct frame_cursor *cursor)
{
    const mid_frames frames = cursor->frames;
    size_t count = 0, next = cursor->next;
    for (; next < frames.count && count < FRAMES_AT_ONCE; next++) {
        int32_t kind = frames.first_kind;
        if (frames.kinds)
            memcpy(&kind, (const char *)frames.kinds + next * frames.stride, sizeof kind);
        cursor->places[count] = (char *)frames.words + next * frames.stride;
        memcpy(&cursor->words[count], cursor->places[count], sizeof(uint64_t));
        count += !frames.kinds || (kind >= frames.first_kind && kind <= frames.last_kind);
    }
    cursor->next = next;
    cursor->count = count;
    return count > 0;
}

/* Replaces each word of the chunk for which there is an ID. */
static inline void frames_replace(const struct frame_cursor *cursor, const mid_id *ids)
{
    for (size_t i = 0; i < cursor->count; i++) {
        if (ids[i])
            memcpy(cursor->places[i], &ids[i], sizeof *ids);
    }
}

#endif

/* Flushed samples with their frames spelled out, and equal stacks merged: the content of a file. */
#ifndef AGENT_PROFILE_H
#define AGENT_PROFILE_H

#include "loaders.h"
#include "sampling/recorder.h"

/* Beside its methods, a stack may have [JVM] or [maybe_garbage], a thread, a mark, a stub and a
 * leaf. A second mark takes a method's place. */
#define MAX_PROFILE_DEPTH (DEEPEST_STACK + 5)

/* The first four are a method's, by the state that its own ID had when it was resolved. */
enum frame_kind {
    FRAME_UNKNOWN = MID_INVALID,
    FRAME_LIVE = MID_LIVE,
    FRAME_UNLOADED = MID_UNLOADED,
    FRAME_STALE = MID_STALE,
    FRAME_THREAD,
    FRAME_OTHER,
};

/* Each text is the number of an entry of the profile's `strings`, or 0. */
struct frame {
    uint32_t kind;
    uint32_t execution; /* a mid_frame_kind */
    uint32_t annotated; /* the label, with any suffix of `ann` */
    uint32_t label;     /* a/B.run:12 [Loader#7] */
    uint32_t function;  /* the same without the line */
    uint32_t name;      /* and without the loader; or a thread's bare name */
    uint32_t file, loader;
    uint32_t line; /* or a thread's ID */
};

struct profile {
    struct recorder *recorder;
    /* The values of the first two are for whoever writes a file to use. */
    struct table strings;
    struct table frames;
    struct table stacks;  /* numbers of frames, root first -> a weight, and a count of objects */
    struct table loaders; /* a mid_loader -> the weight of the stacks that have a frame of it */
    uint64_t weight;
    struct profile *preview;  /* kept between drafts, so that each adds only new samples; or NULL */
    bool has_garbage;         /* a preview of `live`, for which nothing was collected */
    bool lacks_source_files;  /* a preview in a format that has none */
    bool flush_has_stopped;   /* the last one failed, so the next goes on from there */
    uint32_t last_collection; /* with `live`: younger objects are left out, as in garbage.h */
    uint64_t start_ns;        /* since the epoch */

    /* Running totals, weighted as the samples are. */
    struct totals {
        uint64_t frames_by_state[MID_STALE + 1];
        uint64_t stacks_by_worst_state[MID_STALE + 1]; /* the worst is unknown, the best live */
        uint64_t truncated, without_callers, inexact, dropped;
    } totals;

    uint32_t stack[MAX_PROFILE_DEPTH], loaders_in_stack[MAX_PROFILE_DEPTH];
    char text[MID_JVMTI_MAX_FRAME_BYTES + sizeof ":4294967295 []_[j]" + LOADER_MARK_BYTES];
};

/* `profile` is zeroed. Clearing frees all that it has. */
void profile_init(struct profile *profile, struct recorder *recorder);
void profile_clear(struct profile *profile);

/* Adds what the recorder has. */
mid_status profile_flush(struct profile *profile);

/* What the profile would be after a flush, or NULL. Valid until profile_end_preview(). */
struct profile *profile_preview(struct profile *profile);

/* Frees the preview, unless the next one can be made by adding to it. */
void profile_end_preview(struct profile *profile);

size_t profile_bytes(const struct profile *profile);

/* From 0 to 1. */
double profile_share_of(const struct profile *profile, mid_loader loader);

static inline const char *profile_string(const struct profile *profile, uint32_t number)
{
    return number ? (const char *)table_entry(&profile->strings, number)->key : "";
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t number)
{
    return (const void *)table_entry(&profile->frames, number)->key;
}

/* Adds the loader to those of one stack, unless it is among them. */
static inline void note_loader(uint32_t *loaders, size_t *count, uint32_t loader)
{
    for (size_t i = *count; i-- > 0;) {
        if (loaders[i] == loader)
            return;
    }
    loaders[(*count)++] = loader;
}

static inline const uint32_t *stack_frames(const struct entry *stack)
{
    return (const void *)stack->key;
}

static inline size_t stack_depth(const struct entry *stack)
{
    return stack->key_size / sizeof(uint32_t);
}

#endif

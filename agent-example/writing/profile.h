/* Flushed samples with their frames spelled out, and equal stacks merged: the content of a file. */
#ifndef AGENT_PROFILE_H
#define AGENT_PROFILE_H

#include "base/table.h"
#include "options.h"

#include <methodid/methodid.h>

/* Beside its methods, a stack may have [JVM] or [maybe_garbage], a thread, a mark, a stub and a
 * leaf. A second mark takes a method's place. */
#define MAX_PROFILE_DEPTH (DEEPEST_STACK + 5)

/* A JVM's longest frame, with its line and its loader. */
#define MAX_FRAME_TEXT_BYTES (9 * MID_MAX_NAME_BYTES + 512)

/* How a frame runs. These are the values of mid_frame_kind, whose header needs a JDK. */
enum execution {
    EXECUTION_UNKNOWN,
    EXECUTION_INTERPRETED,
    EXECUTION_C1,
    EXECUTION_C2,
    EXECUTION_INLINED,
    EXECUTION_NATIVE,
    EXECUTION_STUB,
};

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
    uint32_t execution;
    uint32_t annotated; /* the label, with any suffix of `ann` */
    uint32_t label;     /* a/B.run:12 [Loader#7] */
    uint32_t function;  /* the same without the line */
    uint32_t name;      /* and without the loader; or a thread's bare name */
    uint32_t file, loader;
    uint32_t line; /* or a thread's ID */
};

struct profile {
    const struct options *options;
    /* The values of the first two are for whoever writes a file to use. */
    struct table strings;
    struct table frames;
    struct table stacks; /* numbers of frames, root first -> a weight, and a count of objects */
    uint64_t weight;
    uint64_t start_ns; /* since the epoch */

    /* For whoever adds to the profile, or writes it. */
    uint32_t stack[MAX_PROFILE_DEPTH];
    char text[MAX_FRAME_TEXT_BYTES];
};

/* `profile` is zeroed. Clearing frees all that it has. */
void profile_init(struct profile *profile, const struct options *options);
void profile_clear(struct profile *profile);

/* Into an empty profile. False without memory, and then that needs clearing. */
bool profile_copy(struct profile *to, const struct profile *from);

/* A frame whose texts are being added. */
struct pending_frame {
    struct profile *profile;
    struct frame frame;
    bool is_incomplete;
};

/* Each gives a number, or 0 if there is no room. */
uint32_t profile_add_string(struct pending_frame *pending, const char *text);
uint32_t profile_add_frame(struct pending_frame *pending);
uint32_t profile_add_mark(struct profile *profile, const char *text);

/* The first `depth` frames of profile->stack. False if there is no room, or one of them is 0. */
bool profile_add_stack(struct profile *profile, size_t depth, uint64_t weight, uint64_t count);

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

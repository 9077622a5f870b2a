#include "preload/preload.h"

#include "base/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_NAME 4000

struct gathering {
    struct profile *profile;
    /* Lists of frames, innermost first. An ID's note is the number of its list. */
    struct table spelled;
    uint32_t frames[128];
    size_t count;
    uint64_t *dropped;
};

/* A semicolon parts frames, and a line ends a stack. */
static uint32_t add_text(struct pending_frame *pending)
{
    for (char *c = pending->profile->text; *c; c++)
        *c = (char)((unsigned char)*c < ' ' || *c == ';' ? '?' : *c);
    return profile_add_string(pending, pending->profile->text);
}

static void spell(void *context, const mid_native_frame *given)
{
    struct gathering *gathering = context;
    const mid_native_location *location = given->location;
    struct pending_frame pending = {gathering->profile, {.kind = location->state}, false};
    char *text = gathering->profile->text;
    const int length = *given->function ? sprintf(text, "%.*s", LONGEST_NAME, given->function)
                                        : sprintf(text, "%.*s+0x%" PRIx64, LONGEST_NAME,
                                                  basename(location->library), location->offset);
    pending.frame.label = pending.frame.function = pending.frame.name = add_text(&pending);
    if (profiler.options.lines && given->line) {
        pending.frame.line = given->line;
        sprintf(text + length, "@%.*s:%" PRIu32, LONGEST_NAME, basename(given->file), given->line);
        pending.frame.label = add_text(&pending);
        sprintf(text, "%.*s", LONGEST_NAME, given->file);
        pending.frame.file = add_text(&pending);
    }
    if (gathering->count < sizeof gathering->frames / sizeof *gathering->frames)
        gathering->frames[gathering->count++] = profile_add_frame(&pending);
}

/* NULL if there is no room. */
static const struct entry *frames_of(struct gathering *gathering, mid_sampled_frame *frame)
{
    if (!frame->note) {
        gathering->count = 0;
        mid_native_symbolize(profiler.native, frame->id, spell, gathering);
        if (gathering->count == 0)
            gathering->frames[gathering->count++] =
                profile_add_mark(gathering->profile, "[unknown]");
        frame->note = table_intern(&gathering->spelled, gathering->frames,
                                   gathering->count * sizeof *gathering->frames);
    }
    return frame->note ? table_entry(&gathering->spelled, (uint32_t)frame->note) : NULL;
}

static bool add_stack(void *context, const mid_sampled_stack *stack)
{
    struct gathering *gathering = context;
    struct profile *profile = gathering->profile;
    size_t depth = 0;
    bool fits = true;
    if (stack->loss || stack->kind == KIND_TRUNCATED || stack->depth == 0)
        profile->stack[depth++] = profile_add_mark(profile, stack->loss ? "[lost]" : "[truncated]");
    for (size_t i = stack->depth; fits && i-- > 0;) {
        const struct entry *frames = frames_of(gathering, stack->frames[i]);
        fits = frames && depth + stack_depth(frames) <= MAX_PROFILE_DEPTH;
        for (size_t left = fits ? stack_depth(frames) : 0; left-- > 0;)
            profile->stack[depth++] = stack_frames(frames)[left];
    }
    if (!fits || !profile_add_stack(profile, depth, stack->weight, stack->count))
        *gathering->dropped += stack->weight;
    return true;
}

bool native_frames_gather(struct profile *profile, bool forgets, uint64_t *dropped)
{
    struct gathering gathering = {profile, {.byte_limit = SIZE_MAX}, .dropped = dropped};
    mid_native_refresh(profiler.native);
    const mid_status status = forgets
                                  ? mid_samples_flush(profiler.samples, add_stack, &gathering)
                                  : mid_samples_peek(profiler.samples, 0, add_stack, &gathering);
    table_clear(&gathering.spelled);
    return status == MID_OK || fail("cannot collect the samples: %s", mid_status_text(status));
}

#include "writing/profile.h"

#include "base/nanoseconds.h"

#include <string.h>

/* Names take more room than the IDs that they come from. */
#define LEAST_CAPACITY ((size_t)4 << 20)

void profile_init(struct profile *profile, const struct options *options)
{
    profile->options = options;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    /* While writes fail, the profile keeps every period's stacks, so it needs the limit too. */
    const size_t limit = options->memory_limit;
    profile->strings = profile->frames = profile->stacks =
        (struct table){.byte_limit = limit > LEAST_CAPACITY ? limit : LEAST_CAPACITY};
}

void profile_clear(struct profile *profile)
{
    profile->weight = 0;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    table_clear(&profile->strings);
    table_clear(&profile->frames);
    table_clear(&profile->stacks);
}

bool profile_copy(struct profile *to, const struct profile *from)
{
    to->weight = from->weight;
    to->start_ns = from->start_ns;
    return table_copy(&to->strings, &from->strings) && table_copy(&to->frames, &from->frames) &&
           table_copy(&to->stacks, &from->stacks);
}

uint32_t profile_add_string(struct pending_frame *pending, const char *text)
{
    const uint32_t number = table_intern(&pending->profile->strings, text, strlen(text) + 1);
    pending->is_incomplete |= !number;
    return number;
}

uint32_t profile_add_frame(struct pending_frame *pending)
{
    if (!pending->frame.annotated)
        pending->frame.annotated = pending->frame.label;
    return pending->is_incomplete
               ? 0
               : table_intern(&pending->profile->frames, &pending->frame, sizeof pending->frame);
}

uint32_t profile_add_mark(struct profile *profile, const char *text)
{
    struct pending_frame pending = {profile, {.kind = FRAME_OTHER}, false};
    pending.frame.label = pending.frame.function = pending.frame.name =
        profile_add_string(&pending, text);
    return profile_add_frame(&pending);
}

bool profile_add_stack(struct profile *profile, size_t depth, uint64_t weight, uint64_t count)
{
    for (size_t i = 0; i < depth; i++) {
        if (!profile->stack[i])
            return false;
    }
    const uint32_t stack =
        table_intern(&profile->stacks, profile->stack, depth * sizeof *profile->stack);
    if (!stack)
        return false;
    table_entry(&profile->stacks, stack)->value += weight;
    table_entry(&profile->stacks, stack)->count += count;
    profile->weight += weight;
    return true;
}

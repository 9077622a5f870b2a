/* Writes a line for each distinct stack: its frames, root first, and its weight. */
#include "writing/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* What a line needs of a frame, in one place: each draft writes every stack again. */
struct printed {
    const unsigned char *text;
    uint32_t length;
    uint32_t first_alike; /* the number of the first frame with that text; 0 if no other has it */
};

/* By the frames' numbers. Two can have one text, as a live and an unloaded one do. */
static struct printed *print_frames(const struct profile *profile)
{
    struct printed *printed = calloc((size_t)profile->frames.count + 1, sizeof *printed);
    table_zero_values(&profile->strings);
    for (uint32_t number = 1; printed && number <= profile->frames.count; number++) {
        struct entry *label =
            table_entry(&profile->strings, profile_frame(profile, number)->annotated);
        const uint32_t first = (uint32_t)label->value;
        printed[number] = (struct printed){label->key, (uint32_t)label->key_size - 1, first};
        if (first)
            printed[first].first_alike = first;
        else
            label->value = number;
    }
    return printed;
}

/* Puts the first frame of each text into `alike`. False if no other stack can read the same. */
static bool find_alike(const struct printed *printed, const struct entry *stack, uint32_t *alike)
{
    bool has_any = false;
    for (size_t depth = 0; depth < stack_depth(stack); depth++) {
        const uint32_t frame = stack_frames(stack)[depth], first = printed[frame].first_alike;
        alike[depth] = first ? first : frame;
        has_any |= first;
    }
    return has_any;
}

static void write_line(const struct printed *printed, const struct entry *stack, uint64_t scale,
                       FILE *out)
{
    for (size_t depth = 0; depth < stack_depth(stack); depth++) {
        if (depth > 0)
            fputc_unlocked(';', out);
        const struct printed *frame = &printed[stack_frames(stack)[depth]];
        fwrite_unlocked(frame->text, 1, frame->length, out);
    }
    fprintf(out, " %" PRIu64 "\n", stack->value * scale);
}

static bool merge(struct table *merged, const uint32_t *frames, const struct entry *stack)
{
    const uint32_t number = table_intern(merged, frames, stack->key_size);
    if (number)
        table_entry(merged, number)->value += stack->value;
    return number != 0;
}

bool write_collapsed(const struct selection *selection, FILE *out)
{
    struct profile *profile = selection->profile;
    struct table merged = {.byte_limit = SIZE_MAX};
    struct printed *printed = print_frames(profile);
    bool ok = printed;
    for (size_t i = 0; ok && i < selection->count; i++) {
        if (find_alike(printed, selection->stacks[i], profile->stack))
            ok = merge(&merged, profile->stack, selection->stacks[i]);
        else
            write_line(printed, selection->stacks[i], selection->scale, out);
    }
    for (uint32_t number = 1; ok && number <= merged.count; number++)
        write_line(printed, table_entry(&merged, number), selection->scale, out);
    free(printed);
    table_clear(&merged);
    if (!ok)
        errno = ENOMEM;
    return ok;
}

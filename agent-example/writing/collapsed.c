/* Writes a line for each distinct stack: its frames, root first, and its weight. */
#include "writing/selection.h"

#include <errno.h>
#include <inttypes.h>

/* Leaves as each label's value the number of frames that have it. */
static void count_frames_by_label(const struct profile *profile)
{
    table_zero_values(&profile->strings);
    for (uint32_t number = 1; number <= profile->frames.count; number++)
        table_entry(&profile->strings, profile_frame(profile, number)->annotated)->value += 1;
}

/*
 * Into the profile's `stack`. False if another stack may read alike: frames can differ in more than
 * their labels, as a live and an unloaded one do.
 */
static bool take_labels(struct profile *profile, const struct entry *stack)
{
    bool is_unique = true;
    for (size_t depth = 0; depth < stack_depth(stack); depth++) {
        profile->stack[depth] = profile_frame(profile, stack_frames(stack)[depth])->annotated;
        is_unique &= table_entry(&profile->strings, profile->stack[depth])->value == 1;
    }
    return is_unique;
}

static void write_line(const struct selection *selection, const uint32_t *labels,
                       const struct entry *stack, FILE *out)
{
    for (size_t depth = 0; depth < stack_depth(stack); depth++) {
        if (depth > 0)
            fputc_unlocked(';', out);
        const struct entry *label = table_entry(&selection->profile->strings, labels[depth]);
        fwrite_unlocked(label->key, 1, label->key_size - 1, out);
    }
    fprintf(out, " %" PRIu64 "\n", stack->value * selection->scale);
}

static bool merge(struct table *merged, const uint32_t *labels, const struct entry *stack)
{
    const uint32_t number = table_intern(merged, labels, stack->key_size);
    if (number)
        table_entry(merged, number)->value += stack->value;
    return number != 0;
}

bool write_collapsed(const struct selection *selection, FILE *out)
{
    struct profile *profile = selection->profile;
    struct table merged = {.byte_limit = SIZE_MAX};
    bool ok = true;
    count_frames_by_label(profile);
    for (size_t i = 0; ok && i < selection->count; i++) {
        if (take_labels(profile, selection->stacks[i]))
            write_line(selection, profile->stack, selection->stacks[i], out);
        else
            ok = merge(&merged, profile->stack, selection->stacks[i]);
    }
    for (uint32_t number = 1; ok && number <= merged.count; number++) {
        const struct entry *stack = table_entry(&merged, number);
        write_line(selection, stack_frames(stack), stack, out);
    }
    table_clear(&merged);
    if (!ok)
        errno = ENOMEM;
    return ok;
}

/*
 * Writes a profile inside the page flamegraph.html, which draws it. The names and the stacks are
 * sorted, so that each need only say how it differs from the one before. First comes a line of
 * JSON with the ends of the names. Then come numbers, five bits to a character:
 *
 *   for each name    32 * (the characters that it shares) + 4 * its execution + its colour
 *   for each stack   the frames that it drops, the count of those it adds, their names, its weight
 *
 * So a method has a name for each of its kinds. The page draws those as one box.
 */
#include "writing/json.h"
#include "writing/selection.h"

#include "flamegraph_page.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define KIND_COUNT 8

enum colour {
    COLOUR_LIVE,
    COLOUR_UNLOADED,
    COLOUR_OTHER,
    COLOUR_COUNT = 4,
};

struct name {
    const char *label;
    enum colour colour;
    enum execution kind;
    struct entry *frame;
};

static int compare_names(const void *left, const void *right)
{
    const struct name *a = left, *b = right;
    const int order = strcmp(a->label, b->label);
    if (order || a->colour != b->colour)
        return order ? order : (int)a->colour - (int)b->colour;
    return (int)a->kind - (int)b->kind;
}

static enum colour colour_of(const struct frame *frame)
{
    if (frame->kind == FRAME_LIVE && frame->execution != EXECUTION_STUB)
        return COLOUR_LIVE;
    return frame->kind == FRAME_UNLOADED ? COLOUR_UNLOADED : COLOUR_OTHER;
}

static struct entry *frame_entry(const struct profile *profile, const struct entry *stack,
                                 size_t depth)
{
    return table_entry(&profile->frames, stack_frames(stack)[depth]);
}

/* Leaves a value of 1 in the frames that are used, and 0 in the others. */
static size_t mark_used_frames(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    table_zero_values(&profile->frames);
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        for (size_t depth = 0; depth < stack_depth(selection->stacks[i]); depth++) {
            struct entry *frame = frame_entry(profile, selection->stacks[i], depth);
            count += !frame->value;
            frame->value = 1;
        }
    }
    return count;
}

/* Lists the distinct names in order, and leaves each frame's index among them as its value. */
static size_t list_names(const struct profile *profile, struct name *names)
{
    size_t count = 0, distinct = 0;
    for (uint32_t number = 1; number <= profile->frames.count; number++) {
        struct entry *entry = table_entry(&profile->frames, number);
        const struct frame *frame = profile_frame(profile, number);
        if (entry->value) /* NOLINTNEXTLINE(*ArrayBound): there is room for every frame */
            names[count++] = (struct name){profile_string(profile, frame->label), colour_of(frame),
                                           (enum execution)frame->execution, entry};
    }
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || compare_names(&names[i], &names[distinct - 1]) != 0)
            names[distinct++] = names[i];
        names[i].frame->value = distinct - 1;
    }
    return distinct;
}

static uint64_t name_at(const struct profile *profile, const struct entry *stack, size_t depth)
{
    return frame_entry(profile, stack, depth)->value;
}

static size_t shared_depth(const struct profile *profile, const struct entry *a,
                           const struct entry *b)
{
    const size_t most = stack_depth(a) < stack_depth(b) ? stack_depth(a) : stack_depth(b);
    size_t depth = 0;
    while (depth < most && (stack_frames(a)[depth] == stack_frames(b)[depth] ||
                            name_at(profile, a, depth) == name_at(profile, b, depth)))
        depth++;
    return depth;
}

static int compare_stacks(const void *left, const void *right, void *profile)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    const size_t depth = shared_depth(profile, a, b);
    if (depth == stack_depth(a) || depth == stack_depth(b))
        return (stack_depth(a) > depth) - (stack_depth(b) > depth);
    return name_at(profile, a, depth) < name_at(profile, b, depth) ? -1 : 1;
}

/* In ASCII only, where a byte here is a character in the page. */
static size_t shared_length(const struct name *names, size_t index)
{
    const char *before = index > 0 ? names[index - 1].label : "", *label = names[index].label;
    size_t length = 0;
    while (before[length] && before[length] == label[length] && !(label[length] & 0x80))
        length++;
    return length;
}

/*
 * The lowest bits first, in the characters from `?` to `~`. A character in the upper half of that
 * range says that more follow.
 */
static void write_number(uint64_t number, FILE *out)
{
    for (; number >= 32; number /= 32)
        fputc_unlocked('?' + 32 + (int)(number % 32), out);
    fputc_unlocked('?' + (int)number, out);
}

static void write_names(const struct name *names, size_t count, FILE *out)
{
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? "," : "", out);
        write_json_string(names[i].label + shared_length(names, i), out);
    }
    fputs("]}\n", out);
    for (size_t i = 0; i < count; i++)
        write_number((shared_length(names, i) * KIND_COUNT + names[i].kind) * COLOUR_COUNT +
                         names[i].colour,
                     out);
}

static void write_stacks(const struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    for (size_t i = 0; i < selection->count; i++) {
        const struct entry *stack = selection->stacks[i];
        const struct entry *before = i > 0 ? selection->stacks[i - 1] : NULL;
        const size_t shared = before ? shared_depth(profile, before, stack) : 0;
        write_number(before ? stack_depth(before) - shared : 0, out);
        write_number(stack_depth(stack) - shared, out);
        for (size_t depth = shared; depth < stack_depth(stack); depth++)
            write_number(name_at(profile, stack, depth), out);
        write_number(stack->value, out);
    }
}

bool write_flamegraph(const struct selection *selection, FILE *out)
{
    struct name *names = calloc(mark_used_frames(selection) + 1, sizeof *names);
    if (!names)
        return false;
    const size_t name_count = list_names(selection->profile, names);
    qsort_r(selection->stacks, selection->count, sizeof(const struct entry *), compare_stacks,
            selection->profile);
    fputs(PAGE_BEFORE_PROFILE, out);
    fprintf(out, "{\"unit\":\"%s\",\"scale\":%" PRIu64 ",\"isNative\":%d,\"names\":[",
            selection->unit, selection->scale, selection->profile->options->is_native);
    write_names(names, name_count, out);
    write_stacks(selection, out);
    fputs(PAGE_AFTER_PROFILE, out);
    free(names);
    return true;
}

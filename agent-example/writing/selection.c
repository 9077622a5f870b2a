#include "writing/selection.h"

#include "base/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    INCLUDED = 1,
    EXCLUDED = 2,
};

/* As in async-profiler, a star is special only at either end. */
static bool matches(const char *pattern, const char *text)
{
    const bool any_start = *pattern == '*';
    size_t length = strlen(pattern += any_start);
    const bool any_end = length > 0 && pattern[length - 1] == '*';
    length -= any_end;
    const size_t text_length = strlen(text);
    if (length > text_length)
        return false;
    if (any_start && any_end)
        return memmem(text, text_length, pattern, length) != NULL;
    return (any_start || any_end || length == text_length) &&
           memcmp(any_start ? text + text_length - length : text, pattern, length) == 0;
}

static bool any_matches(const struct patterns *patterns, const struct profile *profile,
                        const struct frame *frame)
{
    for (const char *pattern = patterns->text; pattern < patterns->text + patterns->size;
         pattern += strlen(pattern) + 1) {
        if (matches(pattern, profile_string(profile, frame->annotated)) ||
            matches(pattern, profile_string(profile, frame->label)) ||
            matches(pattern, profile_string(profile, frame->name)))
            return true;
    }
    return false;
}

static void judge_frames(struct profile *profile, const struct file_options *file)
{
    for (uint32_t number = 1; number <= profile->frames.count; number++) {
        const struct frame *frame = profile_frame(profile, number);
        const bool included = !file->include.size || any_matches(&file->include, profile, frame);
        table_entry(&profile->frames, number)->value =
            (included ? INCLUDED : 0) |
            (any_matches(&file->exclude, profile, frame) ? EXCLUDED : 0);
    }
}

static bool is_wanted(const struct profile *profile, const struct entry *stack)
{
    uint64_t verdicts = 0;
    for (size_t i = 0; i < stack_depth(stack); i++)
        verdicts |= table_entry(&profile->frames, stack_frames(stack)[i])->value;
    return verdicts == INCLUDED;
}

static bool select_stacks(struct profile *profile, const struct file_options *file,
                          struct selection *selection)
{
    const struct options *options = profile->options;
    const bool in_nanoseconds = file->total && !options->alloc_bytes;
    *selection = (struct selection){
        .profile = profile,
        .stacks = calloc((size_t)profile->stacks.count + 1, sizeof(const struct entry *)),
        .scale = in_nanoseconds ? options->interval_ns : 1,
        .unit = in_nanoseconds         ? "ns"
                : options->live        ? "live bytes"
                : options->alloc_bytes ? "bytes"
                                       : "samples",
    };
    if (!selection->stacks)
        return false;
    const bool has_filters = file->include.size || file->exclude.size;
    if (has_filters)
        judge_frames(profile, file);
    for (uint32_t number = 1; number <= profile->stacks.count; number++) {
        const struct entry *stack = table_entry(&profile->stacks, number);
        if (!has_filters || is_wanted(profile, stack)) /* NOLINTNEXTLINE(*ArrayBound): all fit */
            selection->stacks[selection->count++] = stack;
        else
            selection->left_out += stack->value;
    }
    return true;
}

bool write_selection(struct profile *profile, const struct file_options *file,
                     struct output *output, uint64_t *left_out)
{
    struct selection selection;
    const enum format format = format_of(file);
    const bool written =
        select_stacks(profile, file, &selection) &&
        (format == FORMAT_PPROF        ? write_pprof
         : format == FORMAT_FLAMEGRAPH ? write_flamegraph
                                       : write_collapsed)(&selection, output->stream);
    if (!written) {
        say("cannot write %s: %s", output->path, strerror(errno));
        output_discard(output);
    }
    *left_out = selection.left_out;
    free(selection.stacks);
    return written && output_commit(output);
}

#include "writing/profile.h"

#include "base/nanoseconds.h"
#include "writing/frames.h"

#include <stdlib.h>
#include <string.h>

/* Names take more room than the IDs that they come from. */
#define LEAST_CAPACITY ((size_t)4 << 20)

/* The stack that is being put together in the profile's arrays. */
struct pending_stack {
    struct profile *profile;
    size_t depth, loader_count;
    mid_state worst_state;
    bool is_incomplete;
};

void profile_init(struct profile *profile, struct recorder *recorder)
{
    profile->recorder = recorder;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    /* While writes fail, the profile keeps every period's stacks, so it needs the limit too. */
    const size_t limit = recorder->options->memory_limit;
    profile->strings = profile->frames = profile->stacks = profile->loaders =
        (struct table){.byte_limit = limit > LEAST_CAPACITY ? limit : LEAST_CAPACITY};
}

static void clear_tables(struct profile *profile)
{
    table_clear(&profile->strings);
    table_clear(&profile->frames);
    table_clear(&profile->stacks);
    table_clear(&profile->loaders);
}

static void drop_preview(struct profile *profile)
{
    if (profile->preview)
        clear_tables(profile->preview);
    free(profile->preview);
    profile->preview = NULL;
}

void profile_clear(struct profile *profile)
{
    profile->weight = 0;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    clear_tables(profile);
    drop_preview(profile);
}

size_t profile_bytes(const struct profile *profile)
{
    return profile->strings.bytes + profile->frames.bytes + profile->stacks.bytes +
           profile->loaders.bytes;
}

static void push(struct pending_stack *pending, uint32_t frame)
{
    pending->is_incomplete |= !frame;
    pending->profile->stack[pending->depth++] = frame;
}

/* The number of the profile's frame, and above it that of the loader. 0 if there is no room. */
static uint64_t convert(struct profile *profile, const mid_jvm_frame *given)
{
    const uint32_t frame = frame_of_method(profile, given);
    const mid_loader *owner = &given->method->loader;
    /* With a full table the share is lost, but not the frame. */
    const uint64_t loader = loader_is_the_jdks(given->loader)
                                ? 0
                                : table_intern(&profile->loaders, owner, sizeof *owner);
    return frame ? loader << 32 | frame : 0;
}

static void count_frame(struct pending_stack *pending, mid_state state, uint64_t weight)
{
    pending->profile->totals.frames_by_state[state] += weight;
    if (pending->worst_state != MID_INVALID &&
        (state == MID_INVALID || state > pending->worst_state))
        pending->worst_state = state;
}

static void push_method(struct pending_stack *pending, mid_jvm_frame *frame, uint64_t weight)
{
    struct profile *profile = pending->profile;
    if (!frame->note)
        frame->note = convert(profile, frame);
    push(pending, (uint32_t)frame->note);
    count_frame(pending, frame->method->state, weight);
    if (frame->note >> 32)
        note_loader(profile->loaders_in_stack, &pending->loader_count, frame->note >> 32);
}

/* How many frames at the leaf's end are a stub or a [somewhere_in] mark. */
static size_t count_frames_past_methods(const mid_jvm_stack *stack, size_t depth)
{
    size_t count = 0;
    while (count < depth && (stack->frames[count]->kind == MID_FRAME_MAYBE_INLINED ||
                             stack->frames[count]->kind == MID_FRAME_STUB))
        count++;
    return count;
}

static void push_frames(struct pending_stack *pending, const mid_jvm_stack *stack)
{
    struct profile *profile = pending->profile;
    const struct options *options = profile->recorder->options;
    const enum loss loss = recorder_loss_of(profile->recorder, stack->outcome);
    const bool has_root_mark = stack->depth > 0 && !stack->frames[stack->depth - 1]->method;
    size_t depth = stack->depth - has_root_mark;
    if (loss != LOSS_NONE)
        push(pending, frame_of_text(profile, loss_names[loss]));
    else if (has_root_mark && depth > 0)
        push(pending, frame_of_text(profile, stack->frames[depth]->name));
    if (stack->outcome == MID_JVM_TRUNCATED) {
        const size_t most = count_frames_past_methods(stack, depth) + options->cut_depth;
        depth = depth < most ? depth : most;
        profile->totals.truncated += stack->weight;
    } else if (stack->outcome == MID_JVM_CALLERS_IN_HEAP) {
        profile->totals.without_callers += stack->weight;
    }
    while (depth-- > 0) {
        mid_jvm_frame *frame = stack->frames[depth];
        if (frame->kind == MID_FRAME_MAYBE_INLINED) {
            push(pending, frame_of_text(profile, frame->name));
            profile->totals.inexact += stack->weight;
        } else if (frame->kind != MID_FRAME_STUB || options->annotates) {
            push_method(pending, frame, stack->weight);
        }
    }
}

static void add_stack(const struct pending_stack *pending, uint64_t weight, uint64_t count)
{
    struct profile *profile = pending->profile;
    const size_t size = pending->depth * sizeof *profile->stack;
    const uint32_t stack =
        pending->is_incomplete ? 0 : table_intern(&profile->stacks, profile->stack, size);
    if (!stack) {
        profile->totals.dropped += weight;
        return;
    }
    table_entry(&profile->stacks, stack)->value += weight;
    table_entry(&profile->stacks, stack)->count += count;
    profile->weight += weight;
    profile->totals.stacks_by_worst_state[pending->worst_state] += weight;
    for (size_t i = 0; i < pending->loader_count; i++)
        table_entry(&profile->loaders, profile->loaders_in_stack[i])->value += weight;
}

static bool add_sample(void *context, const mid_jvm_stack *stack)
{
    struct profile *profile = context;
    const struct label *label = stack->label;
    /* The recorder has counted the samples that lost their labels. */
    if (stack->label_size == 0 ||
        (stack->is_kept && label->collections >= profile->last_collection))
        return true;
    const char *leaf = label->texts + strlen(label->texts) + 1;
    struct pending_stack pending = {.profile = profile, .worst_state = MID_LIVE};
    if (profile->has_garbage)
        push(&pending, frame_of_text(profile, "[maybe_garbage]"));
    if (label->is_of_jvm)
        push(&pending, frame_of_text(profile, "[JVM]"));
    if (label->tid)
        push(&pending, frame_of_thread(profile, label));
    push_frames(&pending, stack);
    if (*leaf)
        push(&pending, frame_of_text(profile, leaf));
    add_stack(&pending, stack->weight, stack->count);
    return true;
}

mid_status profile_flush(struct profile *profile)
{
    struct recorder *recorder = profile->recorder;
    const bool is_live = recorder->options->live;
    drop_preview(profile);
    /* A flush gives each survivor again, but only after a stopped flush has been finished. */
    mid_status status = is_live && profile->flush_has_stopped
                            ? mid_jvm_flush(recorder->jvm, add_sample, profile)
                            : MID_OK;
    if (status == MID_OK && is_live) {
        profile_clear(profile);
        profile->totals = (struct totals){.dropped = 0};
    }
    if (status == MID_OK)
        status = mid_jvm_flush(recorder->jvm, add_sample, profile);
    profile->flush_has_stopped = status != MID_OK;
    if (status == MID_OK)
        thread_names_age(&recorder->thread_names);
    return status;
}

/* False without memory, when there may be half a preview to drop. */
static bool start_preview(struct profile *profile)
{
    struct profile *preview = profile->preview = calloc(1, sizeof *preview);
    if (!preview)
        return false;
    profile_init(preview, profile->recorder);
    preview->has_garbage = profile->recorder->options->live;
    preview->lacks_source_files = format_of(&profile->recorder->options->file) != FORMAT_PPROF;
    preview->last_collection = UINT32_MAX;
    if (preview->has_garbage)
        return true;
    preview->start_ns = profile->start_ns;
    return table_copy(&preview->strings, &profile->strings) &&
           table_copy(&preview->frames, &profile->frames) &&
           table_copy(&preview->stacks, &profile->stacks);
}

struct profile *profile_preview(struct profile *profile)
{
    const uint64_t flags = profile->preview ? MID_PEEK_NEW : 0;
    const bool is_ready = profile->preview || start_preview(profile);
    if (!is_ready ||
        mid_jvm_peek(profile->recorder->jvm, flags, add_sample, profile->preview) != MID_OK)
        drop_preview(profile);
    return profile->preview;
}

void profile_end_preview(struct profile *profile)
{
    const struct options *options = profile->recorder->options;
    /* An old sample's object may die, its thread's name be corrected, or a frame turn purple. */
    const bool old_samples_change =
        options->live || options->threads || format_of(&options->file) == FORMAT_FLAMEGRAPH;
    if (old_samples_change || (profile->preview && profile->preview->totals.dropped))
        drop_preview(profile);
}

double profile_share_of(const struct profile *profile, mid_loader loader)
{
    const uint32_t found = table_find(&profile->loaders, &loader, sizeof loader);
    const uint64_t weight = found ? table_entry(&profile->loaders, found)->value : 0;
    return weight ? (double)weight / (double)profile->weight : 0;
}

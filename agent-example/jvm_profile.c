#include "jvm_profile.h"

#include "jvm_frames.h"

#include <stdlib.h>
#include <string.h>

/* The stack that is being put together in the profile's arrays. */
struct pending_stack {
    struct jvm_profile *profile;
    size_t depth, loader_count;
    mid_state worst_state;
};

void jvm_profile_init(struct jvm_profile *profile, struct recorder *recorder)
{
    profile->recorder = recorder;
    profile_init(&profile->content, recorder->options);
    profile->loaders = (struct table){.byte_limit = profile->content.frames.byte_limit};
}

static void clear_tables(struct jvm_profile *profile)
{
    profile_clear(&profile->content);
    table_clear(&profile->loaders);
}

static void drop_preview(struct jvm_profile *profile)
{
    if (profile->preview)
        clear_tables(profile->preview);
    free(profile->preview);
    profile->preview = NULL;
}

void jvm_profile_clear(struct jvm_profile *profile)
{
    clear_tables(profile);
    drop_preview(profile);
}

size_t jvm_profile_bytes(const struct jvm_profile *profile)
{
    return profile->content.strings.bytes + profile->content.frames.bytes +
           profile->content.stacks.bytes + profile->loaders.bytes;
}

static void push(struct pending_stack *pending, uint32_t frame)
{
    pending->profile->content.stack[pending->depth++] = frame;
}

/* The number of the profile's frame, and above it that of the loader. 0 if there is no room. */
static uint64_t convert(struct jvm_profile *profile, const mid_jvm_frame *given)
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
    struct jvm_profile *profile = pending->profile;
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
    struct jvm_profile *profile = pending->profile;
    const struct options *options = profile->recorder->options;
    const enum loss loss = recorder_loss_of(profile->recorder, stack->outcome);
    const bool has_root_mark = stack->depth > 0 && !stack->frames[stack->depth - 1]->method;
    size_t depth = stack->depth - has_root_mark;
    if (loss != LOSS_NONE)
        push(pending, profile_add_mark(&profile->content, loss_names[loss]));
    else if (has_root_mark && depth > 0)
        push(pending, profile_add_mark(&profile->content, stack->frames[depth]->name));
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
            push(pending, profile_add_mark(&profile->content, frame->name));
            profile->totals.inexact += stack->weight;
        } else if (frame->kind != MID_FRAME_STUB || options->annotates) {
            push_method(pending, frame, stack->weight);
        }
    }
}

static void add_stack(const struct pending_stack *pending, uint64_t weight, uint64_t count)
{
    struct jvm_profile *profile = pending->profile;
    if (!profile_add_stack(&profile->content, pending->depth, weight, count)) {
        profile->totals.dropped += weight;
        return;
    }
    profile->totals.stacks_by_worst_state[pending->worst_state] += weight;
    for (size_t i = 0; i < pending->loader_count; i++)
        table_entry(&profile->loaders, profile->loaders_in_stack[i])->value += weight;
}

static bool add_sample(void *context, const mid_jvm_stack *stack)
{
    struct jvm_profile *profile = context;
    const struct label *label = stack->label;
    /* The recorder has counted the samples that lost their labels. */
    if (stack->label_size == 0 ||
        (stack->is_kept && label->collections >= profile->last_collection))
        return true;
    const char *leaf = label->texts + strlen(label->texts) + 1;
    struct pending_stack pending = {.profile = profile, .worst_state = MID_LIVE};
    if (profile->has_garbage)
        push(&pending, profile_add_mark(&profile->content, "[maybe_garbage]"));
    if (label->is_of_jvm)
        push(&pending, profile_add_mark(&profile->content, "[JVM]"));
    if (label->tid)
        push(&pending, frame_of_thread(profile, label));
    push_frames(&pending, stack);
    if (*leaf)
        push(&pending, profile_add_mark(&profile->content, leaf));
    add_stack(&pending, stack->weight, stack->count);
    return true;
}

mid_status jvm_profile_flush(struct jvm_profile *profile)
{
    struct recorder *recorder = profile->recorder;
    const bool is_live = recorder->options->live;
    drop_preview(profile);
    /* A flush gives each survivor again, but only after a stopped flush has been finished. */
    mid_status status = is_live && profile->flush_has_stopped
                            ? mid_jvm_flush(recorder->jvm, add_sample, profile)
                            : MID_OK;
    if (status == MID_OK && is_live) {
        jvm_profile_clear(profile);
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
static bool start_preview(struct jvm_profile *profile)
{
    struct jvm_profile *preview = profile->preview = calloc(1, sizeof *preview);
    if (!preview)
        return false;
    jvm_profile_init(preview, profile->recorder);
    preview->has_garbage = profile->recorder->options->live;
    preview->lacks_source_files = format_of(&profile->recorder->options->file) != FORMAT_PPROF;
    preview->last_collection = UINT32_MAX;
    return preview->has_garbage || profile_copy(&preview->content, &profile->content);
}

struct profile *jvm_profile_preview(struct jvm_profile *profile)
{
    const uint64_t flags = profile->preview ? MID_PEEK_NEW : 0;
    const bool is_ready = profile->preview || start_preview(profile);
    if (!is_ready ||
        mid_jvm_peek(profile->recorder->jvm, flags, add_sample, profile->preview) != MID_OK)
        drop_preview(profile);
    return profile->preview ? &profile->preview->content : NULL;
}

void jvm_profile_end_preview(struct jvm_profile *profile)
{
    const struct options *options = profile->recorder->options;
    /* An old sample's object may die, its thread's name be corrected, or a frame turn purple. */
    const bool old_samples_change =
        options->live || options->threads || format_of(&options->file) == FORMAT_FLAMEGRAPH;
    if (old_samples_change || (profile->preview && profile->preview->totals.dropped))
        drop_preview(profile);
}

double jvm_profile_share_of(const struct jvm_profile *profile, mid_loader loader)
{
    const uint32_t found = table_find(&profile->loaders, &loader, sizeof loader);
    const uint64_t weight = found ? table_entry(&profile->loaders, found)->value : 0;
    return weight ? (double)weight / (double)profile->content.weight : 0;
}

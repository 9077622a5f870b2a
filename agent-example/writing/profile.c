#include "writing/profile.h"

#include "base/nanoseconds.h"
#include "writing/frames.h"

#include <stdlib.h>

/* Names take more room than the IDs that they come from. */
#define LEAST_CAPACITY ((size_t)4 << 20)
#define TABLES_OF(profile)                                                                         \
    &(profile)->strings, &(profile)->frames, &(profile)->stacks, &(profile)->loaders,              \
        &(profile)->resolved, NULL

/* The stack that is being put together in the profile's arrays. */
struct pending_stack {
    struct profile *profile;
    size_t depth, loader_count;
    mid_state worst_state;
    bool is_incomplete;
};

bool profile_create(struct profile *profile, struct recorder *recorder)
{
    profile->recorder = recorder;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    /* While writes fail, the profile keeps every period's stacks, so it needs the limit too. */
    const size_t limit = recorder->options->memory_limit;
    bool created = true;
    for (struct table **table = (struct table *[]){TABLES_OF(profile)}; created && *table; table++)
        created = table_create(*table, limit > LEAST_CAPACITY ? limit : LEAST_CAPACITY);
    return created;
}

void profile_destroy(struct profile *profile)
{
    for (struct table **table = (struct table *[]){TABLES_OF(profile)}; *table; table++)
        table_destroy(*table);
}

void profile_clear(struct profile *profile)
{
    profile->weight = 0;
    profile->start_ns = clock_ns(CLOCK_REALTIME);
    for (struct table **table = (struct table *[]){TABLES_OF(profile)}; *table; table++)
        table_clear(*table);
}

size_t profile_bytes(const struct profile *profile)
{
    size_t bytes = 0;
    for (const struct table **table = (const struct table *[]){TABLES_OF(profile)}; *table; table++)
        bytes += table_bytes(*table);
    return bytes;
}

static void push(struct pending_stack *pending, uint32_t frame)
{
    pending->is_incomplete |= !frame;
    pending->profile->stack[pending->depth++] = frame;
}

/* The frame's offset, and above it the loader's. 0 if there is no room. */
static uint64_t resolve(struct profile *profile, const mid_section *section, mid_id id,
                        uint32_t location)
{
    const uint64_t key[] = {id, location};
    const uint32_t known = table_intern_bytes(&profile->resolved, key, sizeof key);
    if (known && entry_value(table_entry(&profile->resolved, known)))
        return entry_value(table_entry(&profile->resolved, known));

    mid_method_info info;
    mid_resolve(section, id, &info, sizeof info);
    const uint32_t frame = frame_of_method(profile, &info, location);
    const mid_loader owner = loader_is_the_jdks(info.loader_name) ? MID_NO_LOADER : info.loader;
    /* With a full table the share is lost, but not the frame. */
    const uint64_t loader = owner ? table_intern_bytes(&profile->loaders, &owner, sizeof owner) : 0;
    const uint64_t both = frame ? loader << 32 | frame : 0;
    if (known)
        entry_set(table_entry(&profile->resolved, known), both);
    return both;
}

static void count_frame(struct pending_stack *pending, mid_state state, uint64_t weight)
{
    pending->profile->totals.frames_by_state[state] += weight;
    if (pending->worst_state != MID_INVALID &&
        (state == MID_INVALID || state > pending->worst_state))
        pending->worst_state = state;
}

static void push_methods(struct pending_stack *pending, const mid_section *section,
                         const struct sample *sample)
{
    struct profile *profile = pending->profile;
    const struct options *options = profile->recorder->options;
    size_t depth = sample->depth;
    if (depth > options->max_depth) {
        depth = options->cut_depth;
        profile->totals.truncated += sample->weight;
        push(pending, frame_of_text(profile, "[truncated]"));
    } else if (sample->callers_are_in_heap) {
        profile->totals.without_callers += sample->weight;
        push(pending, frame_of_text(profile, "[callers_in_heap]"));
    }
    while (depth-- > 0) {
        const uint32_t location = sample->locations ? sample->locations[depth] : NO_LOCATION;
        const uint64_t both = resolve(profile, section, sample->ids[depth], location);
        const uint32_t frame = (uint32_t)both, loader = (uint32_t)(both >> 32);
        push(pending, frame);
        if (frame)
            count_frame(pending, (mid_state)profile_frame(profile, frame)->kind, sample->weight);
        if (loader)
            note_loader(profile->loaders_in_stack, &pending->loader_count, loader);
    }
}

static void add_stack(const struct pending_stack *pending, uint64_t weight)
{
    struct profile *profile = pending->profile;
    const size_t size = pending->depth * sizeof *profile->stack;
    const uint32_t stack =
        pending->is_incomplete ? 0 : table_intern_bytes(&profile->stacks, profile->stack, size);
    if (!stack) {
        profile->totals.dropped += weight;
        return;
    }
    entry_add(table_entry(&profile->stacks, stack), weight);
    profile->weight += weight;
    profile->totals.stacks_by_worst_state[pending->worst_state] += weight;
    for (size_t i = 0; i < pending->loader_count; i++)
        entry_add(table_entry(&profile->loaders, profile->loaders_in_stack[i]), weight);
}

static mid_status add_sample(void *context, const struct sample *sample)
{
    struct profile *profile = context;
    mid_section section;
    mid_status status =
        mid_read_begin(profile->recorder->registry, profile->recorder->agent, &section);
    if (status != MID_OK)
        return status;
    struct pending_stack pending = {.profile = profile, .worst_state = MID_LIVE};
    if (profile->has_garbage)
        push(&pending, frame_of_text(profile, "[maybe_garbage]"));
    if (sample->is_of_jvm)
        push(&pending, frame_of_text(profile, "[JVM]"));
    if (sample->tid)
        push(&pending, frame_of_thread(profile, sample));
    push_methods(&pending, &section, sample);
    if (*sample->leaf)
        push(&pending, frame_of_text(profile, sample->leaf));
    mid_read_end(&section);
    add_stack(&pending, sample->weight);
    return MID_OK;
}

mid_status profile_flush(struct profile *profile)
{
    if (profile->recorder->options->live) {
        /* The recorder offers each survivor again. */
        profile_clear(profile);
        profile->totals = (struct totals){.dropped = 0};
    }
    table_clear(&profile->resolved); /* its methods may have been unloaded since */
    return recorder_flush(profile->recorder, add_sample, profile);
}

struct profile *profile_preview(const struct profile *profile)
{
    struct profile *preview = calloc(1, sizeof *preview);
    if (!preview)
        return NULL;
    bool ok = profile_create(preview, profile->recorder);
    preview->has_garbage = profile->recorder->options->live;
    if (ok && !profile->recorder->options->live) {
        preview->start_ns = profile->start_ns;
        ok = table_copy(&preview->strings, &profile->strings) &&
             table_copy(&preview->frames, &profile->frames) &&
             table_copy(&preview->stacks, &profile->stacks);
    }
    if (ok && recorder_peek(profile->recorder, add_sample, preview) == MID_OK)
        return preview;
    profile_destroy(preview);
    free(preview);
    return NULL;
}

double profile_share_of(const struct profile *profile, mid_loader loader)
{
    const uint32_t found =
        table_find(&profile->loaders, &(struct iovec){&loader, sizeof loader}, 1);
    const uint64_t weight = found ? entry_value(table_entry(&profile->loaders, found)) : 0;
    return weight ? (double)weight / (double)profile->weight : 0;
}

#include "samples/resolver.h"

#include "base/clock.h"

#include <stdlib.h>

#define FEWEST_PLACES 1024
#define NEW_FRAMES_AT_ONCE 32

/* No int32_t has this value. Under it, an ID has its method's copy instead of a frame. */
#define WHOLE_METHOD INT64_MIN

struct known {
    mid_id id;
    int64_t location;
    void *value; /* NULL in an empty place */
};

static inline size_t home_of(const struct resolver *resolver, mid_id id, int64_t location)
{
    const uint64_t factor = UINT64_C(0x9E3779B97F4A7C15);
    const uint64_t hash = (id ^ id >> 32 ^ (uint64_t)location * factor) * factor;
    return hash >> 32 & (resolver->capacity - 1);
}

static inline struct known *place_of(const struct resolver *resolver, mid_id id, int64_t location)
{
    for (size_t at = home_of(resolver, id, location);; at++) {
        struct known *known = &resolver->known[at & (resolver->capacity - 1)];
        if (!known->value || (known->id == id && known->location == location))
            return known;
    }
}

static bool grow_index(struct resolver *resolver, size_t count)
{
    struct resolver old = *resolver;
    size_t capacity = FEWEST_PLACES;
    while (capacity < 2 * count)
        capacity *= 2;
    struct known *known = calloc(capacity, sizeof *known);
    if (!known)
        return false;
    resolver->known = known;
    resolver->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.known[i].value)
            *place_of(resolver, old.known[i].id, old.known[i].location) = old.known[i];
    }
    free(old.known);
    return true;
}

/* Each frame may be new, and of a new method. */
static bool make_room(struct resolver *resolver, size_t depth)
{
    const size_t count = resolver->count + 2 * depth;
    if (2 * count > resolver->capacity && !grow_index(resolver, count))
        return false;
    if (depth > resolver->frame_capacity) {
        free(resolver->frames);
        resolver->frames = malloc(2 * depth * sizeof(mid_sampled_frame *));
        resolver->frame_capacity = resolver->frames ? 2 * depth : 0;
    }
    return depth <= resolver->frame_capacity;
}

static mid_method_info *copy_method(const mid_method_info *info)
{
    mid_method_info bare = *info;
    bare.handle = 0;
    bare.lines = NULL;
    bare.line_count = 0;
    const char **texts[] = {&bare.name, &bare.signature, &bare.class_name, &bare.source_file,
                            &bare.loader_name};
    size_t size = sizeof bare;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        size += strlen(*texts[i]) + 1;
    mid_method_info *copy = malloc(size);
    if (!copy)
        return NULL;
    char *next = (char *)(copy + 1);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const char *text = *texts[i];
        *texts[i] = next;
        next = stpcpy(next, text) + 1;
    }
    *copy = bare;
    return copy;
}

static void *remember(struct resolver *resolver, mid_id id, int64_t location, void *value)
{
    *place_of(resolver, id, location) = (struct known){id, location, value};
    resolver->count += value != NULL;
    return value;
}

static mid_sampled_frame *add_frame(struct resolver *resolver, const mid_method_info *info,
                                    mid_id id, int32_t location)
{
    mid_sampled_frame *frame = place_of(resolver, id, location)->value;
    if (frame) /* it has come earlier in this batch */
        return frame;
    const mid_method_info *method = place_of(resolver, id, WHOLE_METHOD)->value;
    if (!method)
        method = remember(resolver, id, WHOLE_METHOD, copy_method(info));
    if (method && (frame = malloc(sizeof *frame)))
        *frame = (mid_sampled_frame){method, id, location, mid_line_at(info, location), 0};
    return remember(resolver, id, location, frame);
}

/* Every reader may be in use for a moment, and that should not cost a profile its last flush. */
static mid_status begin_patiently(mid_registry *registry, mid_section *section)
{
    mid_status status;
    for (int naps = 0; (status = mid_read_begin(registry, MID_NO_AGENT, section)) == MID_E_BUSY;) {
        if (++naps > FLUSH_PATIENCE_MS)
            return MID_E_TIMEOUT;
        clock_nap(NS_PER_MS, NS_PER_MS);
    }
    return status;
}

static int32_t location_at(const struct stack *stack, size_t index)
{
    return stack->has_locations ? stack_locations(stack)[index] : -1;
}

/* In one batch, whose cache misses overlap. */
static mid_status add_frames(struct resolver *resolver, const struct stack *stack,
                             const size_t *indexes, size_t count)
{
    mid_id ids[NEW_FRAMES_AT_ONCE] = {0};
    mid_method_info infos[NEW_FRAMES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        ids[i] = stack->ids[indexes[i]];
        __builtin_prefetch(&resolver->known[home_of(resolver, ids[i], WHOLE_METHOD)]);
    }
    mid_section section;
    mid_status status = begin_patiently(resolver->registry, &section);
    if (status == MID_OK)
        status = mid_resolve_batch(&section, ids, count, infos, sizeof *infos);
    for (size_t i = 0; i < count && status == MID_OK; i++) {
        resolver->frames[indexes[i]] =
            add_frame(resolver, &infos[i], ids[i], location_at(stack, indexes[i]));
        status = resolver->frames[indexes[i]] ? MID_OK : MID_E_NO_MEMORY;
    }
    mid_read_end(&section);
    return status;
}

mid_status midp_resolve_stack(struct resolver *resolver, const struct stack *stack)
{
    size_t unknown[NEW_FRAMES_AT_ONCE], count = 0;
    mid_status status = make_room(resolver, stack->depth) ? MID_OK : MID_E_NO_MEMORY;
    for (size_t i = 0; i < stack->depth && status == MID_OK; i++)
        __builtin_prefetch(
            &resolver->known[home_of(resolver, stack->ids[i], location_at(stack, i))]);
    for (size_t i = 0; i < stack->depth && status == MID_OK; i++) {
        if (!(resolver->frames[i] =
                  place_of(resolver, stack->ids[i], location_at(stack, i))->value))
            unknown[count++] = i;
        if (count == NEW_FRAMES_AT_ONCE || (count > 0 && i + 1 == stack->depth)) {
            status = add_frames(resolver, stack, unknown, count);
            count = 0;
        }
    }
    return status;
}

void midp_resolver_destroy(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->capacity; i++)
        free(resolver->known[i].value);
    free(resolver->known);
    free(resolver->frames);
}

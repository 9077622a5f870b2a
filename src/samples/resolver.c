#include "samples/resolver.h"

#include "base/clock.h"

#include <stdlib.h>

#define FEWEST_PLACES 1024
#define PLACES_PER_FRAME 4
#define NEW_FRAMES_AT_ONCE 32

/* Each ID has a frame with no location. The method's copy is in that frame's allocation. */
#define NO_LOCATION (-1)

static inline size_t home_of(const struct resolver *resolver, mid_id id, int32_t location)
{
    const uint64_t key = id ^ id >> 32 ^ (uint64_t)(uint32_t)location << 40;
    return key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - __builtin_ctzl(resolver->capacity));
}

static inline mid_sampled_frame **place_of(const struct resolver *resolver, mid_id id,
                                           int32_t location)
{
    for (size_t at = home_of(resolver, id, location);; at++) {
        mid_sampled_frame **place = &resolver->known[at & (resolver->capacity - 1)];
        if (!*place || ((*place)->id == id && (*place)->location == location))
            return place;
    }
}

static bool grow_index(struct resolver *resolver, size_t count)
{
    struct resolver old = *resolver;
    size_t capacity = FEWEST_PLACES;
    while (capacity < PLACES_PER_FRAME * count)
        capacity *= 2;
    mid_sampled_frame **known = calloc(capacity, sizeof(mid_sampled_frame *));
    if (!known)
        return false;
    resolver->known = known;
    resolver->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.known[i])
            *place_of(resolver, old.known[i]->id, old.known[i]->location) = old.known[i];
    }
    free(old.known);
    return true;
}

/* Each frame may be new, and of a new method. */
static bool make_room(struct resolver *resolver, size_t depth)
{
    const size_t count = resolver->count + 2 * depth;
    if (PLACES_PER_FRAME * count > resolver->capacity && !grow_index(resolver, count))
        return false;
    if (depth > resolver->frame_capacity) {
        free(resolver->frames);
        resolver->frames = malloc(2 * depth * sizeof(mid_sampled_frame *));
        resolver->frame_capacity = resolver->frames ? 2 * depth : 0;
    }
    return depth <= resolver->frame_capacity;
}

static mid_sampled_frame *copy_method(const mid_method_info *info, mid_id id)
{
    mid_method_info bare = *info;
    bare.handle = 0;
    bare.lines = NULL;
    bare.line_count = 0;
    const char **texts[] = {&bare.name, &bare.signature, &bare.class_name, &bare.source_file,
                            &bare.loader_name};
    size_t size = sizeof(mid_sampled_frame) + sizeof bare;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        size += strlen(*texts[i]) + 1;
    mid_sampled_frame *frame = malloc(size);
    if (!frame)
        return NULL;
    mid_method_info *copy = (mid_method_info *)(frame + 1);
    char *next = (char *)(copy + 1);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const char *text = *texts[i];
        *texts[i] = next;
        next = stpcpy(next, text) + 1;
    }
    *copy = bare;
    *frame = (mid_sampled_frame){copy, id, NO_LOCATION, mid_line_at(info, NO_LOCATION), 0};
    return frame;
}

static mid_sampled_frame *add_frame(struct resolver *resolver, const mid_method_info *info,
                                    mid_id id, int32_t location)
{
    mid_sampled_frame **owner = place_of(resolver, id, NO_LOCATION);
    if (!*owner) {
        if (!(*owner = copy_method(info, id)))
            return NULL;
        resolver->count++;
    }
    mid_sampled_frame **place = place_of(resolver, id, location);
    if (!*place && (*place = malloc(sizeof **place))) {
        **place =
            (mid_sampled_frame){(*owner)->method, id, location, mid_line_at(info, location), 0};
        resolver->count++;
    }
    return *place;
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
    return stack->has_locations ? stack_locations(stack)[index] : NO_LOCATION;
}

/* In one batch, whose cache misses overlap. */
static mid_status add_frames(struct resolver *resolver, const struct stack *stack,
                             const size_t *indexes, size_t count)
{
    mid_id ids[NEW_FRAMES_AT_ONCE] = {0};
    mid_method_info infos[NEW_FRAMES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        ids[i] = stack->ids[indexes[i]];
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
    for (size_t i = 0; i < stack->depth && status == MID_OK; i++) {
        if (!(resolver->frames[i] = *place_of(resolver, stack->ids[i], location_at(stack, i))))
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
        free(resolver->known[i]);
    free(resolver->known);
    free(resolver->frames);
}

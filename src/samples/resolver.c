#include "samples/resolver.h"

#include "base/clock.h"

#include <stdlib.h>

#define FEWEST_PLACES 1024
#define PLACES_PER_FRAME 4
#define NEW_FRAMES_AT_ONCE 32

/* Each ID has a frame with no location and a kind of 0, whose allocation has the method's copy. */
#define NO_LOCATION (-1)

/* What tells frames apart. */
struct frame_key {
    mid_id id;
    int32_t location;
    uint8_t kind;
};

static inline size_t home_of(const struct resolver *resolver, struct frame_key key)
{
    const uint64_t word =
        key.id ^ key.id >> 32 ^ (uint64_t)(uint32_t)key.location << 40 ^ (uint64_t)key.kind << 32;
    return word * UINT64_C(0x9E3779B97F4A7C15) >> (64 - __builtin_ctzl(resolver->capacity));
}

static inline mid_sampled_frame **place_of(const struct resolver *resolver, struct frame_key key)
{
    for (size_t at = home_of(resolver, key);; at++) {
        mid_sampled_frame **place = &resolver->known[at & (resolver->capacity - 1)];
        if (!*place || ((*place)->id == key.id && (*place)->location == key.location &&
                        (*place)->kind == key.kind))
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
        mid_sampled_frame *frame = old.known[i];
        if (frame)
            *place_of(resolver, (struct frame_key){frame->id, frame->location, frame->kind}) =
                frame;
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
    *frame = (mid_sampled_frame){copy, id, NO_LOCATION, mid_line_at(info, NO_LOCATION), 0, 0};
    return frame;
}

static mid_sampled_frame *add_frame(struct resolver *resolver, const mid_method_info *info,
                                    struct frame_key key)
{
    mid_sampled_frame **owner = place_of(resolver, (struct frame_key){key.id, NO_LOCATION, 0});
    if (!*owner) {
        if (!(*owner = copy_method(info, key.id)))
            return NULL;
        resolver->count++;
    }
    mid_sampled_frame **place = place_of(resolver, key);
    if (!*place && (*place = malloc(sizeof **place))) {
        **place = (mid_sampled_frame){
            (*owner)->method, key.id, key.location, mid_line_at(info, key.location), 0, key.kind};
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

static inline struct frame_key key_at(const struct stack *stack, size_t index)
{
    return (struct frame_key){stack->ids[index],
                              stack->has_locations ? stack_locations(stack)[index] : NO_LOCATION,
                              stack->has_frame_kinds ? stack_frame_kinds(stack)[index] : 0};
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
        resolver->frames[indexes[i]] = add_frame(resolver, &infos[i], key_at(stack, indexes[i]));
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
        if (!(resolver->frames[i] = *place_of(resolver, key_at(stack, i))))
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

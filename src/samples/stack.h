/* A sample's stack, label and kind, packed into one run of bytes. Signal-safe. */
#ifndef MIDP_SAMPLES_STACK_H
#define MIDP_SAMPLES_STACK_H

#include <methodid/samples.h>

#include <string.h>

/* After the IDs come the label with a NUL, any locations and any frame kinds, each padded to 8. */
struct stack {
    uint64_t hash, kind;
    uint32_t depth;
    uint16_t label_size;
    bool has_locations, has_frame_kinds;
    mid_id ids[];
};

static inline size_t round_to_words(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static inline const char *stack_label(const struct stack *stack)
{
    return (const char *)(stack->ids + stack->depth);
}

static inline size_t locations_size(const struct stack *stack)
{
    return stack->has_locations ? stack->depth * sizeof(int32_t) : 0;
}

static inline size_t frame_kinds_size(const struct stack *stack)
{
    return stack->has_frame_kinds ? stack->depth : 0;
}

/* Of locations_size() bytes. */
static inline const int32_t *stack_locations(const struct stack *stack)
{
    return (const void *)(stack_label(stack) + round_to_words(stack->label_size + 1U));
}

/* Of frame_kinds_size() bytes. */
static inline const uint8_t *stack_frame_kinds(const struct stack *stack)
{
    return (const uint8_t *)stack_locations(stack) + round_to_words(locations_size(stack));
}

/* A multiple of 8. It reads only the struct's own fields. */
static inline size_t stack_size(const struct stack *stack)
{
    return sizeof *stack + stack->depth * sizeof(mid_id) + round_to_words(stack->label_size + 1U) +
           round_to_words(locations_size(stack)) + round_to_words(frame_kinds_size(stack));
}

/* Fills the struct's own fields. */
void midp_stack_describe(const mid_sample *sample, struct stack *header);

/* Fills stack_size() bytes, padding too, so that equal stacks have equal bytes. */
void midp_stack_pack(const struct stack *header, const mid_sample *sample, struct stack *stack);

bool midp_stack_matches(const struct stack *stack, const struct stack *header,
                        const mid_sample *sample);

#endif

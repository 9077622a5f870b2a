#include "samples/stack.h"

#include "base/hot.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static uint64_t mix_bytes(uint64_t hash, const unsigned char *bytes, size_t size)
{
    uint64_t word;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 1; at < size; at++)
        word = word << 8 | bytes[at];
    return mix(hash, word);
}

IN_SAMPLING void midp_stack_describe(const mid_sample *sample, struct stack *header)
{
    const bool has_locations = sample->locations && sample->depth > 0;
    const bool has_frame_kinds = sample->frame_kinds && sample->depth > 0;
    uint64_t hash = mix_bytes(mix(1, sample->kind), sample->label, sample->label_size);
    if (has_frame_kinds)
        hash = mix_bytes(hash, sample->frame_kinds, sample->depth);
    /* A location goes where an ID has its generation, which differs least among live IDs. */
    for (size_t i = 0; i < sample->depth; i++)
        hash =
            mix(hash, sample->ids[i] + (has_locations ? (uint64_t)sample->locations[i] << 40 : 0));
    *header = (struct stack){mix(hash, sample->depth),     sample->kind,  (uint32_t)sample->depth,
                             (uint16_t)sample->label_size, has_locations, has_frame_kinds};
}

/* Returns the end. The zeros follow the bytes, up to `padded_size`. */
static char *put(char *to, const void *bytes, size_t size, size_t padded_size)
{
    if (padded_size > size)
        memset(to + padded_size - sizeof(uint64_t), 0, sizeof(uint64_t));
    if (size > 0)
        memcpy(to, bytes, size);
    return to + padded_size;
}

IN_SAMPLING void midp_stack_pack(const struct stack *header, const mid_sample *sample,
                                 struct stack *stack)
{
    const size_t ids_size = sample->depth * sizeof *sample->ids;
    *stack = *header;
    char *next = put((char *)stack->ids, sample->ids, ids_size, ids_size);
    next = put(next, sample->label, sample->label_size, round_to_words(sample->label_size + 1));
    next = put(next, sample->locations, locations_size(header),
               round_to_words(locations_size(header)));
    put(next, sample->frame_kinds, frame_kinds_size(header),
        round_to_words(frame_kinds_size(header)));
}

static bool are_equal(const void *left, const void *right, size_t size)
{
    return size == 0 || memcmp(left, right, size) == 0;
}

IN_SAMPLING bool midp_stack_matches(const struct stack *stack, const struct stack *header,
                                    const mid_sample *sample)
{
    return stack->hash == header->hash && are_equal(stack, header, sizeof *header) &&
           are_equal(stack->ids, sample->ids, sample->depth * sizeof *sample->ids) &&
           are_equal(stack_label(stack), sample->label, sample->label_size) &&
           are_equal(stack_locations(stack), sample->locations, locations_size(header)) &&
           are_equal(stack_frame_kinds(stack), sample->frame_kinds, frame_kinds_size(header));
}

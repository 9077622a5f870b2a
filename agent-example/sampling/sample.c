#include "sampling/sample.h"

#include <string.h>

enum {
    HAS_LOCATIONS = 1,
    CALLERS_ARE_IN_HEAP = 2,
    IS_OF_JVM = 4,
};

static struct iovec array_part(const void *array, size_t size)
{
    return array ? (struct iovec){(void *)array, size} : (struct iovec){"", 0};
}

void sample_pack(const struct sample *sample, struct sample_header *header,
                 struct iovec parts[SAMPLE_PARTS])
{
    *header = (struct sample_header){
        .tid = sample->tid,
        .thread_label = sample->thread_label,
        .depth = (uint32_t)sample->depth,
        .flags = (sample->locations ? HAS_LOCATIONS : 0) |
                 (sample->callers_are_in_heap ? CALLERS_ARE_IN_HEAP : 0) |
                 (sample->is_of_jvm ? IS_OF_JVM : 0),
    };
    parts[0] = array_part(header, sizeof *header);
    parts[1] = array_part(sample->ids, sample->depth * sizeof *sample->ids);
    parts[2] = array_part(sample->locations, sample->depth * sizeof *sample->locations);
    parts[3] = array_part(sample->thread_name, strlen(sample->thread_name) + 1);
    parts[4] = array_part(sample->leaf, strlen(sample->leaf) + 1);
}

struct sample sample_unpack(const void *packed, uint64_t weight)
{
    const struct sample_header *header = packed;
    const bool has_locations = header->flags & HAS_LOCATIONS;
    const mid_id *ids = (const void *)(header + 1);
    const uint32_t *locations = (const void *)(ids + header->depth);
    const char *thread_name = (const void *)(locations + (has_locations ? header->depth : 0));
    return (struct sample){
        .tid = header->tid,
        .thread_label = header->thread_label,
        .thread_name = thread_name,
        .leaf = thread_name + strlen(thread_name) + 1,
        .ids = ids,
        .locations = has_locations ? locations : NULL,
        .depth = header->depth,
        .callers_are_in_heap = header->flags & CALLERS_ARE_IN_HEAP,
        .is_of_jvm = header->flags & IS_OF_JVM,
        .weight = weight,
    };
}

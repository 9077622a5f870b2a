#include "sampling/walker.h"

#include <stdlib.h>

struct scratch *scratch_create(const struct options *options)
{
    _Static_assert(sizeof(struct call_frame) == sizeof(jvmtiFrameInfo), "they share an array");
    const size_t capacity = options->max_depth + 1;
    struct scratch *scratch = malloc(
        sizeof *scratch + capacity * (sizeof(jvmtiFrameInfo) + sizeof(mid_id) + sizeof(uint32_t)));
    if (!scratch)
        return NULL;
    scratch->capacity = capacity;
    scratch->frames = (jvmtiFrameInfo *)(scratch + 1);
    scratch->ids = (mid_id *)(scratch->frames + capacity);
    scratch->locations = (uint32_t *)(scratch->ids + capacity);
    return scratch;
}

bool walker_record(struct recorder *recorder, const struct sampled_thread *thread,
                   struct scratch *scratch, struct sample *sample)
{
    mid_section section = {0};
    const enum loss loss = (recorder->hotspot ? walk_with_hotspot : walk_with_jvmti)(
        recorder, thread, scratch, sample, &section);
    bool stored = false;
    if (loss == LOSS_NONE) {
        sample->ids = scratch->ids;
        sample->locations = recorder->options->lines ? scratch->locations : NULL;
        stored = recorder_store(recorder, sample);
    }
    mid_read_end(&section);
    if (loss != LOSS_NONE)
        recorder_lose(recorder, loss, sample);
    return stored;
}

mid_status walker_loader_of(const struct recorder *recorder, jobject object, mid_loader *loader)
{
    return recorder->hotspot ? mid_hotspot_loader_of(recorder->hotspot, object, loader)
                             : mid_jvmti_loader_of(recorder->binding, object, loader);
}

#include "sampling/walker.h"

size_t scratch_bytes(const struct options *options)
{
    return (options->max_depth + 1) * (sizeof(jvmtiFrameInfo) + sizeof(mid_id) + sizeof(uint32_t));
}

struct scratch scratch_in(void *memory, const struct options *options)
{
    _Static_assert(sizeof(struct call_frame) == sizeof(jvmtiFrameInfo), "they share an array");
    struct scratch scratch = {.capacity = options->max_depth + 1, .frames = memory};
    scratch.ids = (mid_id *)(scratch.frames + scratch.capacity);
    scratch.locations = (uint32_t *)(scratch.ids + scratch.capacity);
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

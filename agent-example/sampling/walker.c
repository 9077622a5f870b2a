#include "sampling/walker.h"

#include "base/message.h"

#include <stdlib.h>

static bool connect_jvmti(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    const mid_jvmti_options binding = {
        .size = sizeof binding,
        .flags =
            (options->lines ? MID_JVMTI_LINES : 0) | (options->alloc_bytes ? MID_JVMTI_LAZY : 0),
    };
    const mid_status status =
        mid_jvmti_connect(vm, recorder->registry, &binding, &recorder->binding);
    if (status != MID_OK)
        return fail("cannot connect to the JVM: %s", mid_status_text(status));
    return options->alloc_bytes || call_trace_start(vm, recorder);
}

bool walker_connect(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    if (options->walker == WALKER_JVMTI)
        return connect_jvmti(recorder, vm);
    const mid_hotspot_options binding = {
        .size = sizeof binding,
        .flags = MID_HOTSPOT_HANDLE_FAULTS | (options->lines ? MID_HOTSPOT_LINES : 0) |
                 (options->alloc_bytes ? 0 : MID_HOTSPOT_PRECISE_JIT),
    };
    const char *reason;
    if (mid_hotspot_connect(vm, recorder->registry, &binding, &recorder->hotspot, &reason) ==
        MID_OK)
        return true;
    if (options->walker == WALKER_HOTSPOT)
        return fail("cannot use walker=hotspot: %s", reason);
    say("using walker=jvmti, which costs more and loses more stacks: %s", reason);
    return connect_jvmti(recorder, vm);
}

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

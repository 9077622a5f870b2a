/* The calls that take a sample. */
#include "base/hot.h"
#include "base/sized.h"
#include "jvm/profiler/shape.h"
#include "jvm/profiler/signal_context.h"
#include "jvm/profiler/walk.h"

#include <stdlib.h>

#define KNOWN_FLAGS (MID_JVM_EVENT_NO_STACK | MID_JVM_EVENT_KEEP | MID_JVM_EVENT_CARRY_OVER)

struct recording {
    mid_jvm *jvm;
    mid_jvm_event *event;
    mid_status status;
};

static mid_status lose_label(mid_jvm *jvm, mid_jvm_event *event, mid_jvm_outcome cause,
                             mid_status status)
{
    event->outcome = cause;
    tally_add(&jvm->unlabelled[cause - FIRST_UNLABELLED],
              (struct amount){event->weight, event->count ? event->count : 1});
    return status;
}

/* Ends the walk's section. The table counts what it cannot take. */
static IN_SAMPLING mid_status store(mid_jvm *jvm, mid_jvm_event *event, struct walked *walked)
{
    if (event->outcome == MID_JVM_BUSY)
        return lose_label(jvm, event, MID_JVM_BUSY, MID_E_BUSY);
    const mid_sample sample = {
        .size = sizeof sample,
        .ids = walked->ids,
        .locations = jvm->flags & MID_JVM_NO_LINES ? NULL : walked->locations,
        .depth = walked->depth,
        .label = event->label,
        .label_size = event->label_size,
        .weight = event->weight,
        .count = event->count,
        .kind = shape_pack((struct shape){event->outcome, walked->is_leaf_inexact,
                                          (uint32_t)walked->carrier_count}),
        .kept = event->flags & MID_JVM_EVENT_KEEP ? &event->kept : NULL,
        .frame_kinds = walked->kinds,
    };
    const mid_status status = mid_samples_add(jvm->samples, &sample);
    mid_read_end(&walked->section);
    if (status != MID_OK)
        event->outcome = status == MID_E_BUSY ? MID_JVM_BUSY : MID_JVM_NO_MEMORY;
    return status;
}

/* This and the next are not inlined, so that the way to the sampler takes little stack. */
static __attribute__((noinline)) mid_status record_label(mid_jvm *jvm, mid_jvm_event *event)
{
    event->outcome = MID_JVM_LABEL_ONLY;
    return store(jvm, event, &(struct walked){.depth = 0});
}

/* Not signal-safe. The thread may be about to overflow its stack, so the scratch is not there. */
static __attribute__((noinline)) mid_status record_in_callback(mid_jvm *jvm, mid_jvm_event *event)
{
    DEFER_CANCELLATION;
    void *scratch = malloc(midp_walk_scratch_bytes(jvm->max_depth));
    if (!scratch)
        return lose_label(jvm, event, MID_JVM_NO_MEMORY, MID_E_NO_MEMORY);
    struct walked walked;
    event->outcome = midp_walk_in_callback(jvm, scratch, &walked);
    const mid_status status = store(jvm, event, &walked);
    free(scratch);
    return status;
}

static IN_SAMPLING void record_on_own_stack(void *context, void *scratch)
{
    struct recording *recording = context;
    mid_jvm_event *event = recording->event;
    struct walked walked = {.depth = 0};
    event->outcome =
        event->flags & MID_JVM_EVENT_NO_STACK
            ? MID_JVM_LABEL_ONLY
            : midp_walk_in_handler(recording->jvm, midp_interrupted_context(event->ucontext),
                                   scratch, &walked);
    recording->status = store(recording->jvm, event, &walked);
}

static mid_status record_connected(mid_jvm *jvm, mid_jvm_event *event)
{
    if (!event->ucontext)
        return event->flags & MID_JVM_EVENT_NO_STACK ? record_label(jvm, event)
                                                     : record_in_callback(jvm, event);
    /* These arrive while the sampler makes its system calls. */
    __builtin_prefetch(jvm->sampler);
    __builtin_prefetch(jvm->registry);
    __builtin_prefetch(jvm->hotspot);
    __builtin_prefetch(jvm->samples);
    __builtin_prefetch((const void *)mid_sampler_run);
    __builtin_prefetch((const void *)mid_hotspot_sample);
    struct recording recording = {jvm, event, MID_OK};
    const mid_status status =
        mid_sampler_run(jvm->sampler, event->elapsed_ns, record_on_own_stack, &recording);
    if (status == MID_OK)
        return recording.status;
    event->outcome = status == MID_E_BUSY ? MID_JVM_BUSY : MID_JVM_BACKED_OFF;
    return MID_E_PENDING;
}

static mid_status record_and_count(mid_jvm *jvm, mid_jvm_event *event)
{
    /* Beforehand, or a flush could take the weight before it has been counted as waiting. */
    count_up(&jvm->waiting_weight, event->weight);
    event->outcome = MID_JVM_STARTING;
    const mid_status status =
        state_of(jvm) == MID_OK ? record_connected(jvm, event) : MID_E_PENDING;
    const bool is_carried = status == MID_E_PENDING && event->flags & MID_JVM_EVENT_CARRY_OVER;
    if (is_carried || event->kept)
        count_up(&jvm->waiting_weight, -event->weight);
    if (is_carried)
        return status;
    count_up(&jvm->sample_count, 1);
    count_up(&jvm->lost_count, event->outcome >= FIRST_LOSS);
    return status == MID_E_PENDING ? lose_label(jvm, event, event->outcome, status) : status;
}

static IN_SAMPLING mid_status record(mid_jvm *jvm, mid_jvm_event *event)
{
    if (!jvm || (!event->label && event->label_size > 0) ||
        (event->ucontext && jvm->flags & MID_JVM_NO_SIGNALS))
        return MID_E_ARGUMENT;
    if (event->label_size > MID_MAX_LABEL_BYTES)
        return MID_E_LIMIT;
    PREFETCH_CODE(sampling);
    /* In a blocking call a thread can be cancelled at any instruction, and would never leave. */
    DEFER_ASYNCHRONOUS_CANCELLATION;
    if (!users_enter(&jvm->users))
        return MID_E_DETACHED;
    const mid_status status = record_and_count(jvm, event);
    users_leave(&jvm->users);
    return status;
}

IN_SAMPLING mid_status mid_jvm_sample(mid_jvm *jvm, const void *ucontext, const void *label,
                                      size_t label_size, uint64_t weight)
{
    return record(jvm, &(mid_jvm_event){.size = sizeof(mid_jvm_event),
                                        .ucontext = ucontext,
                                        .label = label,
                                        .label_size = label_size,
                                        .weight = weight});
}

IN_SAMPLING mid_status mid_jvm_record(mid_jvm *jvm, mid_jvm_event *event)
{
    if (!event || !IS_SIZE_OF(mid_jvm_event, event->size))
        return MID_E_ARGUMENT;
    mid_jvm_event ours;
    event->kept = 0;
    mid_status status = SIZED_READ(mid_jvm_event, &ours, event, event->size);
    if (status != MID_OK || ours.flags & ~(uint64_t)KNOWN_FLAGS)
        return MID_E_UNSUPPORTED;
    status = record(jvm, &ours);
    event->kept = ours.kept;
    event->outcome = ours.outcome;
    return status;
}

mid_status mid_jvm_drop(mid_jvm *jvm, mid_kept kept)
{
    if (!jvm)
        return MID_E_ARGUMENT;
    DEFER_ASYNCHRONOUS_CANCELLATION;
    if (!users_enter(&jvm->users))
        return MID_E_DETACHED;
    const mid_status status =
        state_of(jvm) == MID_OK ? mid_samples_drop(jvm->samples, kept) : MID_E_INVALID;
    users_leave(&jvm->users);
    return status;
}

/* The entry points that sample and capture. Signal-safe. */
#include "base/frames.h"
#include "base/signal_mask.h"
#include "jvm/hotspot/binding.h"
#include "jvm/hotspot/identity.h"

#define GUARDED_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

/* Only a section of the binding's own registry keeps the connection from being freed. */
static mid_status check_usable(const mid_hotspot *binding, const mid_section *section)
{
    mid_status status = binding ? mid_capture(section, NULL, 0, 0, NULL) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    /* First, since the registry of a binding that is disconnected may have been destroyed. */
    if (users_are_shut_out(&binding->users))
        return MID_E_DETACHED;
    /* The registry's maker may be an older copy of the library, which cannot tell. */
    return mid_read_check(binding->registry, section) == MID_E_ARGUMENT ? MID_E_ARGUMENT : MID_OK;
}

static void block_again(const uint64_t *mask_before)
{
    if (*mask_before & GUARDED_SIGNALS)
        change_signal_mask(SIG_SETMASK, *mask_before);
}

/* Until the end of the block. A fault whose signal is blocked, as by a full sa_mask, is fatal. */
#define UNBLOCK_FAULTS                                                                             \
    __attribute__((cleanup(block_again), unused)) const uint64_t mask_before =                     \
        change_signal_mask(SIG_UNBLOCK, GUARDED_SIGNALS)

mid_status mid_hotspot_capture(mid_hotspot *binding, const mid_section *section,
                               const mid_frames *frames)
{
    PASS_ON(binding, mid_hotspot_capture, binding, section, frames);
    struct frame_cursor cursor;
    mid_id ids[FRAMES_AT_ONCE];
    mid_status status = frames_open(frames, &cursor);
    if (status == MID_OK)
        status = check_usable(binding, section);
    if (status != MID_OK)
        return status;
    UNBLOCK_FAULTS;
    struct capture capture = {binding, section, false};
    while (status == MID_OK && frames_gather(&cursor)) {
        memcpy(ids, cursor.words, cursor.count * sizeof *ids);
        status = midp_identify(&capture, ids, cursor.count);
        if (status == MID_OK)
            frames_replace(&cursor, ids);
    }
    return status;
}

mid_id mid_hotspot_id_of(mid_hotspot *binding, mid_registry *registry, mid_agent agent,
                         const void *method)
{
    uint64_t word = (uintptr_t)method;
    mid_section section;
    mid_read_begin(registry, agent, &section);
    mid_hotspot_capture(binding, &section,
                        &(mid_frames){.size = sizeof(mid_frames), &word, 1, sizeof word});
    mid_read_end(&section);
    return word == (uintptr_t)method ? 0 : word;
}

static mid_status capture_walked(mid_hotspot *binding, const mid_section *section, mid_id *ids,
                                 size_t count)
{
    struct capture capture = {binding, section, false};
    mid_status status = MID_OK;
    for (size_t done = 0; done < count && status == MID_OK; done += FRAMES_AT_ONCE)
        status = midp_identify(&capture, ids + done,
                               count - done < FRAMES_AT_ONCE ? count - done : FRAMES_AT_ONCE);
    return status;
}

static mid_status sample(mid_hotspot *binding, const mid_section *section, const void *ucontext,
                         const mid_hotspot_stack *stack, struct walk *walk)
{
    if (!stack->ids || stack->capacity == 0)
        return MID_E_ARGUMENT;
    mid_status status =
        stack->capacity > MID_MAX_BATCH ? MID_E_LIMIT : check_usable(binding, section);
    if (status != MID_OK)
        return status;
    *walk = (struct walk){.jvm = &binding->connection->jvm,
                          .methods = stack->ids,
                          .locations = stack->locations,
                          .capacity = stack->capacity};
    UNBLOCK_FAULTS;
    midp_walk(walk, ucontext);
    return capture_walked(binding, section, stack->ids, walk->count);
}

mid_status mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                              const void *ucontext, mid_hotspot_stack *stack)
{
    PASS_ON(binding, mid_hotspot_sample, binding, section, ucontext, stack);
    if (!stack || !IS_SIZE_OF(mid_hotspot_stack, stack->size))
        return MID_E_ARGUMENT;
    mid_hotspot_stack ours;
    struct walk walk;
    mid_status status = SIZED_READ(mid_hotspot_stack, &ours, stack, stack->size);
    if (status == MID_OK)
        status = sample(binding, section, ucontext, &ours, &walk);
    stack->count = status == MID_OK ? walk.count : 0;
    stack->outcome = status == MID_OK ? walk.outcome : MID_HOTSPOT_NOT_WALKABLE;
    return status;
}

#include "samples/kept.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    const struct stack *a = ((const struct kept_stack *)left)->stack;
    const struct stack *b = ((const struct kept_stack *)right)->stack;
    const int order = memcmp(a, b, sizeof *a);
    return order ? order : memcmp(a, b, stack_size(a));
}

static size_t kept_size(const struct stack *stack)
{
    return sizeof(struct kept_stack) + stack_size(stack);
}

static mid_frames frames_of(const struct stack *stack)
{
    return (mid_frames){.size = sizeof(mid_frames),
                        .words = (void *)stack->ids,
                        .count = stack->depth,
                        .stride = sizeof(mid_id)};
}

static mid_status pin_new_stack(struct kept_stacks *stacks, const struct stack *stack,
                                struct kept_stack **added)
{
    struct kept_stack *kept = malloc(kept_size(stack));
    if (!kept)
        return MID_E_NO_MEMORY;
    *kept = (struct kept_stack){.stack = memcpy(kept + 1, stack, stack_size(stack))};
    const mid_frames frames = frames_of(stack);
    const mid_status status = tsearch(kept, &stacks->by_content, compare)
                                  ? mid_pin_frames(stacks->registry, stacks->agent, &frames)
                                  : MID_E_NO_MEMORY;
    if (status != MID_OK) {
        tdelete(kept, &stacks->by_content, compare);
        free(kept);
        return status;
    }
    cds_list_add_tail(&kept->link, &stacks->all);
    *added = kept;
    return MID_OK;
}

/* A new copy may pass the limit, by no more than the tries hold. No slot is then given out. */
static mid_status join(struct kept_stacks *stacks, struct slots *slots, struct slot *slot)
{
    struct kept_stack **found =
        tfind(&(struct kept_stack){.stack = slot->fresh}, &stacks->by_content, compare);
    const mid_status status = found ? MID_OK : pin_new_stack(stacks, slot->fresh, &slot->kept);
    if (status != MID_OK)
        return status;
    if (found)
        slot->kept = *found;
    else
        count_up(&slots->bytes, kept_size(slot->fresh));
    amount_add(&slot->kept->amount, slot->amount);
    amount_add(&slot->kept->newer, slot->amount);
    slot->joined_after = slot->kept->times_given;
    slot->kept->slot_count++;
    return MID_OK;
}

static void leave(struct kept_stacks *stacks, struct slots *slots, const struct slot *slot)
{
    struct kept_stack *kept = slot->kept;
    amount_add(&kept->amount, negated(slot->amount));
    if (slot->joined_after == kept->times_given)
        amount_add(&kept->newer, negated(slot->amount));
    if (--kept->slot_count > 0)
        return;
    const mid_frames frames = frames_of(kept->stack);
    mid_unpin_frames(stacks->registry, stacks->agent, &frames);
    slots_refund(slots, kept_size(kept->stack));
    tdelete(kept, &stacks->by_content, compare);
    cds_list_del(&kept->link);
    free(kept);
}

mid_status midp_kept_settle(struct kept_stacks *stacks, struct slots *slots)
{
    const uint32_t end = chunks_used(&slots->chunks);
    mid_status status = MID_OK;
    for (uint32_t offset = SLOT_BYTES; offset < end && status == MID_OK; offset += SLOT_BYTES) {
        struct slot *slot = chunks_at(&slots->chunks, offset);
        const enum phase phase = midp_slot_adopt(slot);
        if (phase == SLOT_ADOPTED && !slot->kept)
            status = join(stacks, slots, slot);
        if (phase == SLOT_DROPPED && slot->kept)
            leave(stacks, slots, slot);
        if (phase == SLOT_DROPPED)
            midp_slot_free(slots, offset);
    }
    return status;
}

void midp_kept_destroy(struct kept_stacks *stacks)
{
    tdestroy(stacks->by_content, free);
}

#include "samples/slots.h"

#include "base/clock.h"

_Static_assert(sizeof(struct slot) <= SLOT_BYTES, "a slot fits its place");

void midp_slots_init(struct slots *slots, uint64_t byte_limit)
{
    slots->byte_limit = byte_limit;
    const uint64_t seed = clock_now_ns() ^ (uintptr_t)slots;
    slots->salt = (uint32_t)(seed * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    midp_chunks_init(&slots->chunks, SLOT_BYTES, byte_limit);
}

static struct slot *slot_at(const struct slots *slots, uint32_t offset)
{
    return chunks_at(&slots->chunks, offset);
}

/* The count keeps a pop from succeeding after the same slot has been popped and pushed again. */
static uint64_t next_head(uint64_t head, uint32_t offset)
{
    return ((head >> 32) + 1) << 32 | offset;
}

static uint32_t pop_free(struct slots *slots)
{
    /* Pairs with midp_slot_free(), or the last user could still be reading the fields. */
    uint64_t head = atomic_load_explicit(&slots->first_free, memory_order_acquire);
    while ((uint32_t)head) {
        const struct slot *slot = slot_at(slots, (uint32_t)head);
        const uint32_t next = atomic_load_explicit(&slot->next_free, memory_order_relaxed);
        if (atomic_compare_exchange_weak_explicit(&slots->first_free, &head, next_head(head, next),
                                                  memory_order_acquire, memory_order_acquire))
            return (uint32_t)head;
    }
    return 0;
}

void midp_slot_free(struct slots *slots, uint32_t offset)
{
    struct slot *slot = slot_at(slots, offset);
    atomic_fetch_and_explicit(&slot->state, -(uint32_t)PHASES, memory_order_relaxed);
    uint64_t head = atomic_load_explicit(&slots->first_free, memory_order_relaxed);
    do
        atomic_store_explicit(&slot->next_free, (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&slots->first_free, &head,
                                                  next_head(head, offset), memory_order_release,
                                                  memory_order_relaxed));
    slots_refund(slots, SLOT_BYTES);
}

static bool charge_for_slot(struct slots *slots)
{
    uint64_t bytes = read_counter(&slots->bytes);
    do {
        if (bytes + SLOT_BYTES > slots->byte_limit)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&slots->bytes, &bytes, bytes + SLOT_BYTES,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

static mid_kept publish(struct slot *slot, uint32_t offset)
{
    const uint32_t generation = atomic_load_explicit(&slot->state, memory_order_relaxed) + PHASES;
    /* Pairs with midp_slot_adopt() and change_phase(), which go on to read the fields. */
    atomic_store_explicit(&slot->state, generation + SLOT_FRESH, memory_order_release);
    return (uint64_t)generation << 32 | offset;
}

mid_kept midp_slots_keep(struct slots *slots, const struct stack *stack, struct amount amount)
{
    if (!charge_for_slot(slots))
        return 0;
    uint32_t offset = pop_free(slots);
    if (!offset && !(offset = midp_chunks_take(&slots->chunks, SLOT_BYTES))) {
        slots_refund(slots, SLOT_BYTES);
        return 0;
    }
    struct slot *slot = slot_at(slots, offset);
    slot->amount = amount;
    slot->fresh = stack;
    slot->kept = NULL;
    count_up(&slots->count, 1);
    return publish(slot, offset) + ((uint64_t)slots->salt << 32);
}

static bool change_phase(struct slot *slot, uint32_t generation, enum phase from, enum phase to)
{
    uint32_t expected = generation + from;
    return atomic_compare_exchange_strong_explicit(&slot->state, &expected, generation + to,
                                                   memory_order_acquire, memory_order_relaxed);
}

bool midp_slots_drop(struct slots *slots, mid_kept kept)
{
    const uint32_t offset = (uint32_t)kept, generation = (uint32_t)(kept >> 32) - slots->salt;
    if (offset == 0 || offset % SLOT_BYTES != 0 || offset >= chunks_used(&slots->chunks) ||
        generation % PHASES != 0)
        return false;
    struct slot *slot = slot_at(slots, offset);
    if (change_phase(slot, generation, SLOT_FRESH, SLOT_FREE))
        midp_slot_free(slots, offset);
    else if (!change_phase(slot, generation, SLOT_ADOPTED, SLOT_DROPPED))
        return false;
    atomic_fetch_sub_explicit(&slots->count, 1, memory_order_relaxed);
    return true;
}

enum phase midp_slot_adopt(struct slot *slot)
{
    uint32_t state = atomic_load_explicit(&slot->state, memory_order_relaxed);
    while (state % PHASES == SLOT_FRESH) {
        if (atomic_compare_exchange_weak_explicit(&slot->state, &state,
                                                  state - SLOT_FRESH + SLOT_ADOPTED,
                                                  memory_order_acquire, memory_order_relaxed))
            return SLOT_ADOPTED;
    }
    return state % PHASES;
}

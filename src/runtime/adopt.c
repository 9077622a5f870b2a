#include "runtime/adopt.h"

#include "runtime/method.h"

void midp_take_newborns(struct runtime *runtime)
{
    struct adoption *adoption = &runtime->adoption;
    struct newborn *newest =
        atomic_exchange_explicit(&runtime->view->nursery.newborns, NULL, memory_order_seq_cst);
    struct newborn *in_order = NULL;
    for (struct newborn *newborn = newest, *older; newborn; newborn = older) {
        older = newborn->next;
        newborn->next = in_order;
        in_order = newborn;
        /* The sighting's section may end, and the arena be replaced, before the adoption. */
        midp_arena_get(newborn->arena);
        adoption->taken++;
        __builtin_prefetch(block_of(runtime, newborn->value));
    }
    if (!newest)
        return;
    *(adoption->oldest ? &adoption->newest->next : &adoption->oldest) = in_order;
    adoption->newest = newest;
}

/* Otherwise they stay where they are, and keep the arena. */
static bool move_out_of_arena(struct runtime *runtime, struct block *block, uint32_t offset)
{
    const struct sighted_symbols *symbols = block_sighted_symbols(&block->view, offset);
    size_t size = sighted_size(symbols);
    struct sighted_symbols *copy =
        runtime->symbols_may_move ? midp_allocate(runtime->accounts, MID_TAG_SYMBOLS, size) : NULL;
    if (!copy)
        return false;
    memcpy(copy, symbols, size);
    copy->is_in_arena = false;
    atomic_store_explicit(block_symbols_slot(&block->view, offset), copy, memory_order_release);
    return true;
}

static mid_sighting sighting_of(const struct runtime *runtime, mid_id id)
{
    mid_method_info info;
    midp_resolve(runtime->view, id, &info);
    return (mid_sighting){.klass = info.klass,
                          .name = info.name,
                          .signature = info.signature,
                          .class_name = info.class_name,
                          .source_file = info.source_file,
                          .lines = info.lines,
                          .line_count = (uint32_t)info.line_count,
                          .modifiers = info.modifiers,
                          .word = info.word};
}

/* Threads that raced for one method each keep their ID. */
static void retire_other_method(struct runtime *runtime, mid_handle handle, mid_id id)
{
    mid_id earlier = midp_method_bound_to(runtime, handle);
    if (!earlier)
        return;
    const mid_sighting method = sighting_of(runtime, id);
    if (!midp_is_same_method(runtime->view, earlier, &method))
        midp_method_replace(runtime, handle);
}

static bool bind(struct runtime *runtime, mid_handle handle, mid_id id)
{
    bool has_room = midp_index_prepare(&runtime->index, &handle, 1, sizeof handle) == MID_OK;
    retire_other_method(runtime, handle, id);
    if (has_room)
        midp_index_insert(&runtime->index, handle, id);
    return has_room;
}

static void adopt_method(struct runtime *runtime, mid_id id, struct arena *arena)
{
    struct block *block = block_of(runtime, id);
    struct class_view *klass = block->view.klass;
    uint32_t offset = value_low(id);
    mid_handle handle = block_handle(block, offset);
    if (move_out_of_arena(runtime, block, offset))
        midp_arena_put(runtime, arena);
    midp_shared_block_grow(runtime, block);
    runtime->reserve.spare_blocks -= offset == 0;
    runtime->counts.sighted_methods++;

    /* In a class that has unloaded it must not take the handle from a newer method. */
    if (!class_is_live(klass)) {
        midp_method_drop(runtime, block, offset);
    } else if (!bind(runtime, handle, id)) {
        /* Outside the index, nothing could retire it when its handle is reused. */
        midp_method_drop(runtime, block, offset);
        count_up(&runtime->view->nursery.failures, 1);
    }
    midp_newborn_leave(runtime->view, handle, id);
    atomic_fetch_sub_explicit(&klass->unadopted, 1, memory_order_relaxed);
}

bool midp_adopt_one(struct runtime *runtime)
{
    struct adoption *adoption = &runtime->adoption;
    if (!adoption->oldest)
        midp_take_newborns(runtime);
    struct newborn *newborn = adoption->oldest;
    if (!newborn)
        return false;
    adoption->oldest = newborn->next;
    adoption->adopted++;
    if (value_low(newborn->value) == VALUE_LOW_CLASS)
        midp_class_adopt(runtime, newborn->value, newborn->arena);
    else
        adopt_method(runtime, newborn->value, newborn->arena);
    return true;
}

bool midp_adopt(struct runtime *runtime, struct budget *budget)
{
    if (!newborns_are_waiting(runtime))
        return true;
    midp_take_newborns(runtime);
    /* Later sightings cannot prolong the call. */
    for (uint64_t goal = runtime->adoption.taken; runtime->adoption.adopted < goal;) {
        if (budget->steps_left == 0)
            return false;
        midp_adopt_one(runtime);
        midp_spend(budget, 1);
    }
    return true;
}

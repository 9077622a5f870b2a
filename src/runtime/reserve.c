#include "runtime/reserve.h"

#include "base/hot.h"
#include "runtime/block.h"

#define HOMES_PER_METHOD 4

/* All that each takes of the arena beside its strings, lines and word, padding included. */
#define ARENA_BYTES_PER_METHOD (sizeof(struct newborn) + sizeof(struct sighted_symbols) + 16)
#define ARENA_BYTES_PER_CLASS (sizeof(struct newborn) + 16)

static uint32_t classes_for(uint32_t methods)
{
    return (methods + METHODS_PER_SPARE_CLASS - 1) / METHODS_PER_SPARE_CLASS;
}

/* Spare blocks are never given up, so they must leave the other calls some. */
static uint32_t most_methods(uint32_t max_blocks)
{
    return max_blocks / 2 < MID_MAX_BLOCK_METHODS ? max_blocks / 2 : MID_MAX_BLOCK_METHODS;
}

uint32_t midp_reserve_most_classes(uint32_t max_blocks)
{
    return classes_for(most_methods(max_blocks));
}

static size_t room_wanted(const struct reserve *reserve)
{
    return reserve->bytes + reserve->methods * ARENA_BYTES_PER_METHOD +
           classes_for(reserve->methods) * ARENA_BYTES_PER_CLASS;
}

static struct arena *current_arena(const struct runtime *runtime)
{
    return atomic_load_explicit(&runtime->view->nursery.arena, memory_order_relaxed);
}

static bool arena_is_short(const struct runtime *runtime)
{
    const struct arena *arena = current_arena(runtime);
    size_t room =
        arena ? arena->size - atomic_load_explicit(&arena->used, memory_order_relaxed) : 0;
    return room < room_wanted(&runtime->reserve);
}

static mid_status renew_arena(struct runtime *runtime)
{
    /* The surplus is what can be used before it is replaced again. */
    struct arena *arena = midp_arena_create(runtime, room_wanted(&runtime->reserve) / 2 * 3);
    if (!arena)
        return MID_E_NO_MEMORY;
    struct arena *old = current_arena(runtime);
    atomic_store_explicit(&runtime->view->nursery.arena, arena, memory_order_release);
    if (old)
        midp_arena_withdraw(runtime, old);
    return MID_OK;
}

static void push_spare(_Atomic uint64_t *stack, uint64_t value, _Atomic uint64_t *link)
{
    uint64_t top = atomic_load_explicit(stack, memory_order_relaxed);
    do
        atomic_store_explicit(link, top, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(stack, &top, value, memory_order_release,
                                                  memory_order_relaxed));
}

static mid_status add_spare_block(struct runtime *runtime)
{
    struct block *block;
    mid_status status = midp_shared_block_set_aside(runtime, &block);
    if (status != MID_OK)
        return status;
    push_spare(&runtime->view->nursery.spare_block, block_first_id(&block->view),
               &block->view.next_spare);
    runtime->reserve.spare_blocks++;
    return MID_OK;
}

static mid_status add_spare_class(struct runtime *runtime)
{
    struct klass *klass;
    mid_status status = midp_class_set_aside(runtime, &klass);
    if (status != MID_OK)
        return status;
    push_spare(&runtime->view->nursery.spare_class, class_value(klass), &klass->view.next_spare);
    runtime->reserve.spare_classes++;
    return MID_OK;
}

static bool lacks_blocks(const struct reserve *reserve)
{
    return reserve->spare_blocks < reserve->methods;
}

static bool lacks_spares(const struct reserve *reserve)
{
    return lacks_blocks(reserve) || reserve->spare_classes < classes_for(reserve->methods);
}

mid_status midp_reserve_refill(struct runtime *runtime, struct budget *budget)
{
    struct reserve *reserve = &runtime->reserve;
    mid_status status = arena_is_short(runtime) ? renew_arena(runtime) : MID_OK;
    while (status == MID_OK && lacks_spares(reserve)) {
        if (budget->steps_left == 0)
            return MID_E_PENDING;
        status = lacks_blocks(reserve) ? add_spare_block(runtime) : add_spare_class(runtime);
        /* A failure is not work done, or the collector would never rest. */
        if (status == MID_OK)
            midp_spend(budget, 1);
    }
    reserve->refill_failed = status != MID_OK;
    return status;
}

IN_REGISTERING bool midp_reserve_is_short(const struct runtime *runtime)
{
    const struct reserve *reserve = &runtime->reserve;
    /* After a failure the collector rests. The next sighting wakes it, even one that fails. */
    return reserve->methods > 0 && !reserve->refill_failed &&
           (lacks_spares(reserve) || arena_is_short(runtime));
}

static bool grow_table(struct runtime *runtime, uint32_t methods)
{
    struct newborn_table *old = newborn_table(&runtime->view->nursery);
    size_t homes = (size_t)methods * HOMES_PER_METHOD;
    if (old && old->homes >= homes)
        return true;
    /* So that all the old ones together are smaller than the new. */
    if (old && homes < 2 * old->homes)
        homes = 2 * old->homes;
    struct newborn_table *table =
        midp_allocate_zeroed(runtime->accounts, MID_TAG_INDEX, newborn_table_size(homes));
    if (!table)
        return false;
    table->smaller = old;
    table->homes = homes;
    atomic_store_explicit(&runtime->view->nursery.table, table, memory_order_release);
    return true;
}

mid_status midp_reserve_raise(struct runtime *runtime, uint32_t methods, size_t bytes)
{
    struct reserve *reserve = &runtime->reserve;
    if (methods > most_methods(runtime->blocks.end_limit - VALUE_FIRST_INDEX))
        return MID_E_LIMIT;
    if (!grow_table(runtime, methods))
        return MID_E_NO_MEMORY;
    reserve->methods = methods > reserve->methods ? methods : reserve->methods;
    reserve->bytes = bytes > reserve->bytes ? bytes : reserve->bytes;
    const uint32_t end = runtime->blocks.end_limit + classes_for(reserve->methods);
    runtime->classes.end_limit = end <= VALUE_FIELD_MASK ? end : VALUE_FIELD_MASK + 1;
    struct budget budget = unlimited_budget(runtime->lock);
    return midp_reserve_refill(runtime, &budget);
}

void midp_reserve_destroy(struct runtime *runtime)
{
    struct nursery *nursery = &runtime->view->nursery;
    for (mid_id id = read_counter(&nursery->spare_block); id != 0;) {
        struct block *block = block_of(runtime, id);
        id = read_counter(&block->view.next_spare);
        midp_block_free_pieces(runtime, block);
    }
    midp_arena_free(runtime, current_arena(runtime));
    for (struct newborn_table *table = newborn_table(nursery), *smaller; table; table = smaller) {
        smaller = table->smaller;
        midp_free(runtime->accounts, MID_TAG_INDEX, table, newborn_table_size(table->homes));
    }
}

#include "runtime/method.h"

/* Under the mutex, the index holds only places in blocks that have not been cleared. */
static mid_id confirm_bound(const void *runtime, uint64_t place, mid_handle handle)
{
    const struct block *block = block_of(runtime, place);
    uint32_t offset = value_low(place);
    return block_handle(block, offset) == handle ? block_first_id(&block->view) + offset : 0;
}

mid_id midp_method_bound_to(const struct runtime *runtime, mid_handle handle)
{
    return index_find(&runtime->view->index, handle, confirm_bound, runtime);
}

static void set_handle(struct block *block, uint32_t offset, mid_handle handle)
{
    /* Pairs with directory_handle(). */
    atomic_store_explicit(block_handle_slot(block, offset), handle, memory_order_release);
}

void midp_method_drop(struct runtime *runtime, struct block *block, uint32_t offset)
{
    /* With the handle gone, LeakSanitizer reports metadata that the runtime forgets to free. */
    set_handle(block, offset, 0);
    runtime->counts.live_methods--;
    runtime->counts.unloaded_methods++;
    if (--block->live_count == 0)
        midp_block_clear(runtime, block);
}

void midp_method_unbind(struct runtime *runtime, struct block *block, uint32_t offset)
{
    midp_index_remove(&runtime->index, block_handle(block, offset),
                      block_first_id(&block->view) + offset);
    midp_method_drop(runtime, block, offset);
}

/* First sight can give a handle several IDs. Returns how many were in live classes. */
static size_t unbind_all(struct runtime *runtime, mid_handle handle)
{
    size_t live = 0;
    for (mid_id id; (id = midp_method_bound_to(runtime, handle));) {
        struct block *block = block_of(runtime, id);
        live += class_is_live(block->view.klass);
        midp_method_unbind(runtime, block, value_low(id));
    }
    return live;
}

void midp_method_replace(struct runtime *runtime, mid_handle handle)
{
    runtime->counts.replaced_methods += unbind_all(runtime, handle);
}

void midp_method_bind(struct runtime *runtime, mid_handle handle, mid_id id)
{
    midp_method_replace(runtime, handle);
    midp_index_insert(&runtime->index, handle, id);
}

static mid_status find_live_method(const struct runtime *runtime, mid_id id, struct block **block)
{
    mid_status status = midp_block_find(runtime, id, block);
    if (status != MID_OK)
        return status;
    /* Another thread's capture may have met it before its own first sight had returned. */
    if (value_low(id) >= block_count(*block))
        return MID_E_PENDING;
    bool live = block_handle(*block, value_low(id)) != 0 && class_is_live((*block)->view.klass);
    return live ? MID_OK : MID_E_UNLOADED;
}

mid_status midp_method_retire(struct runtime *runtime, mid_id id)
{
    struct block *block;
    mid_status status = find_live_method(runtime, id, &block);
    if (status == MID_OK)
        unbind_all(runtime, block_handle(block, value_low(id)));
    return status;
}

mid_status midp_method_rebind(struct runtime *runtime, mid_id id, mid_handle handle)
{
    struct block *block;
    mid_status status = find_live_method(runtime, id, &block);
    if (status != MID_OK || block_handle(block, value_low(id)) == handle)
        return status;
    status = midp_index_prepare(&runtime->index, &handle, 1, sizeof handle);
    if (status != MID_OK)
        return status;
    /* The new entry goes in first, so that one store switches captures from old to new. */
    mid_handle old = block_handle(block, value_low(id));
    midp_method_bind(runtime, handle, id);
    set_handle(block, value_low(id), handle);
    midp_index_remove(&runtime->index, old, id);
    unbind_all(runtime, old);
    return MID_OK;
}

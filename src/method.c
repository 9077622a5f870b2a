/* Changes to one method: the binding between its ID and its handle. */
#include "registry.h"

/* Under the mutex, the index holds only places in blocks that have not been cleared. */
static mid_id confirm_bound(const void *registry, uint64_t place, mid_handle handle)
{
    const struct block *block = block_of(registry, place);
    uint32_t offset = value_low(place);
    return block_handle(block, offset) == handle ? block_first_id(block) + offset : 0;
}

mid_id midp_method_bound_to(const mid_registry *registry, mid_handle handle)
{
    return index_find(&registry->index, handle, confirm_bound, registry);
}

static void set_handle(mid_registry *registry, mid_id id, mid_handle handle)
{
    struct block *block = block_of(registry, id);
    mid_handle old = block_handle(block, value_low(id));
    /* Pairs with directory_handle(). */
    atomic_store_explicit(block_handle_slot(block, value_low(id)), handle, memory_order_release);
    midp_index_remove(&registry->index, old, id);
}

static void retire(mid_registry *registry, mid_id id)
{
    set_handle(registry, id, 0);
    registry->stats.live_methods--;
    registry->stats.unloaded_methods++;
    struct block *block = block_of(registry, id);
    if (--block->live_count == 0)
        midp_block_clear(registry, block);
}

void midp_method_displace(mid_registry *registry, mid_handle handle)
{
    mid_id id = midp_method_bound_to(registry, handle);
    if (!id)
        return;
    registry->stats.replaced_methods += class_is_live(block_of(registry, id)->klass);
    retire(registry, id);
}

/* Takes the mutex, and keeps it only if it returns MID_OK. */
static mid_status lock_live_method(mid_registry *registry, mid_id id)
{
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    struct block *block;
    status = midp_block_find(registry, id, &block);
    if (status == MID_OK &&
        (block_handle(block, value_low(id)) == 0 || !class_is_live(block->klass)))
        status = MID_E_UNLOADED;
    return status == MID_OK ? MID_OK : midp_unlock(registry, status);
}

mid_status mid_method_retire(mid_registry *registry, mid_id id)
{
    mid_status status = lock_live_method(registry, id);
    if (status != MID_OK)
        return status;
    retire(registry, id);
    return midp_unlock(registry, MID_OK);
}

static mid_status rebind(mid_registry *registry, mid_id id, mid_handle handle)
{
    if (block_handle(block_of(registry, id), value_low(id)) == handle)
        return MID_OK;
    if (!midp_index_prepare(&registry->accounts, &registry->index, &handle, 1, sizeof handle,
                            &registry->incoming.tables))
        return MID_E_NO_MEMORY;
    midp_method_displace(registry, handle);
    /* The new entry goes in first, so that one store switches captures from old to new. */
    midp_index_insert(&registry->index, handle, id);
    set_handle(registry, id, handle);
    return MID_OK;
}

mid_status mid_method_rebind(mid_registry *registry, mid_id id, mid_handle handle)
{
    mid_status status = handle ? lock_live_method(registry, id) : MID_E_ARGUMENT;
    return status == MID_OK ? midp_unlock(registry, rebind(registry, id, handle)) : status;
}

mid_status mid_method_find(mid_registry *registry, mid_handle handle, mid_id *id)
{
    mid_status status = id ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    *id = midp_find_live(registry, handle);
    return midp_unlock(registry, *id ? MID_OK : MID_E_INVALID);
}

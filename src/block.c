#include "registry.h"

mid_status midp_block_plan(struct method_list methods, struct block_draft *draft)
{
    *draft = (struct block_draft){.methods = methods};
    draft->sizes[PIECE_HANDLES] = methods.count * sizeof(handle_slot);
    return midp_symbols_measure(methods, &draft->sizes[PIECE_SYMBOLS], &draft->sizes[PIECE_LINES]);
}

static void *allocate_piece(mid_registry *registry, enum piece piece, size_t size)
{
    if (piece == PIECE_HANDLES)
        return midp_slab_allocate(&registry->accounts, &registry->slab, size);
    return midp_allocate(&registry->accounts, piece_tag(piece), size);
}

static void free_piece(mid_registry *registry, enum piece piece, void *memory, size_t size)
{
    if (piece == PIECE_HANDLES)
        midp_slab_free(&registry->accounts, &registry->slab, memory, size);
    else
        midp_free(&registry->accounts, piece_tag(piece), memory, size);
}

static mid_status prepare_tables(mid_registry *registry, struct method_list methods)
{
    struct accounts *accounts = &registry->accounts;
    uint32_t index;
    mid_status status = midp_table_prepare(accounts, &registry->blocks, &index);
    if (status != MID_OK)
        return status;
    size_t stacks_size = registry->stacks.base ? (index + 1) * sizeof(struct block_stack) : 0;
    bool prepared = directory_commit(accounts, &registry->directory, index) &&
                    midp_region_commit(accounts, &registry->stacks, stacks_size) &&
                    midp_index_prepare(accounts, &registry->index, &methods.first->handle,
                                       methods.count, methods.stride, &registry->incoming.tables);
    return prepared ? MID_OK : MID_E_NO_MEMORY;
}

mid_status midp_block_prepare(mid_registry *registry, struct block_draft *draft)
{
    if (draft->methods.count == 0)
        return MID_OK;
    mid_status status = prepare_tables(registry, draft->methods);
    if (status != MID_OK)
        return status;
    for (enum piece piece = 0; piece < PIECES; piece++) {
        if (draft->sizes[piece] == 0)
            continue;
        draft->pieces[piece] = allocate_piece(registry, piece, draft->sizes[piece]);
        if (!draft->pieces[piece]) {
            for (enum piece done = 0; done < piece; done++)
                free_piece(registry, done, draft->pieces[done], draft->sizes[done]);
            return MID_E_NO_MEMORY;
        }
    }
    return MID_OK;
}

static void fill_header(mid_registry *registry, const struct block_draft *draft, mid_id first_id)
{
    struct block *block = block_of(registry, first_id);
    /* The ID is 0 meanwhile, so that read_extents() in diagnostics/locate.c does not pair one
     * block's ID with another's pieces. */
    atomic_store_explicit(&block->first_id, 0, memory_order_relaxed);
    for (enum piece piece = 0; piece < PIECES; piece++) {
        atomic_store_explicit(&block->piece_starts[piece], (uintptr_t)draft->pieces[piece],
                              memory_order_release);
        atomic_store_explicit(&block->piece_sizes[piece], (uint32_t)draft->sizes[piece],
                              memory_order_release);
    }
    atomic_store_explicit(&block->marks, 0, memory_order_relaxed);
    atomic_store_explicit(&block->lines_dropped, false, memory_order_relaxed);
    atomic_store_explicit(&block->stage, BLOCK_LIVE, memory_order_release);
    block->evicted_holds = 0;
    block->live_count = (uint32_t)draft->methods.count;
    if (registry->stacks.base)
        midp_stacks_record(stack_of(registry, first_id));
    atomic_store_explicit(&block->first_id, first_id, memory_order_release);
}

static void fill_pieces(const struct block_draft *draft)
{
    handle_slot *handles = draft->pieces[PIECE_HANDLES];
    for (size_t i = 0; i < draft->methods.count; i++)
        atomic_init(&handles[i], method_at(draft->methods, i)->handle);
    if (draft->pieces[PIECE_SYMBOLS])
        midp_symbols_copy(draft->methods, draft->pieces[PIECE_SYMBOLS]);
    if (draft->pieces[PIECE_LINES])
        midp_lines_copy(draft->methods, draft->pieces[PIECE_LINES]);
}

void midp_block_publish(mid_registry *registry, const struct block_draft *draft,
                        struct klass *klass, mid_id *ids)
{
    uint32_t count = (uint32_t)draft->methods.count;
    if (count == 0)
        return;
    mid_id first_id = midp_table_take(&registry->blocks);
    struct block *block = block_of(registry, first_id);
    fill_header(registry, draft, first_id);
    fill_pieces(draft);
    block->klass = klass;
    klass->base.references++;
    cds_list_add_tail(&block->link, &klass->blocks);

    registry->stats.live_blocks++;
    registry->stats.live_methods += count;
    ACCOUNT_STEP(&registry->accounts, block_register, MID_EVENT_BLOCK_REGISTER, first_id, block,
                 block_bytes(block));

    directory_publish(&registry->directory, first_id, count, draft->pieces[PIECE_HANDLES]);
    for (uint32_t offset = 0; offset < count; offset++) {
        mid_handle handle = block_handle(block, offset);
        midp_method_displace(registry, handle);
        midp_index_insert(&registry->index, handle, first_id + offset);
        if (ids)
            ids[offset] = first_id + offset;
    }
}

void midp_block_clear(mid_registry *registry, struct block *block)
{
    mid_id first_id = block_first_id(block);
    directory_mark_unloaded(&registry->directory, first_id);
    for (uint32_t offset = 0; offset < block_count(block); offset++)
        index_prefetch(&registry->index, index_hash(block_handle(block, offset)));
    for (uint32_t offset = 0; offset < block_count(block); offset++) {
        mid_handle handle = block_handle(block, offset);
        if (handle == 0)
            continue;
        midp_index_remove(&registry->index, handle, first_id + offset);
        /* So that LeakSanitizer reports metadata which the runtime forgets to free. */
        atomic_store_explicit(block_handle_slot(block, offset), 0, memory_order_relaxed);
    }
    block->sequence = registry->next_sequence++;
    block_move(block, BLOCK_CLEARED, &registry->incoming.cleared_blocks);

    registry->stats.live_blocks--;
    registry->stats.unloaded_blocks++;
    registry->stats.live_methods -= block->live_count;
    registry->stats.unloaded_methods += block->live_count;
    ACCOUNT_STEP(&registry->accounts, block_unload, MID_EVENT_BLOCK_UNLOAD, first_id, block,
                 block_bytes(block));
}

void midp_block_unpublish(mid_registry *registry, struct block *block)
{
    directory_unpublish(&registry->directory, block_first_id(block));
    block_move(block, BLOCK_STALE, &registry->incoming.stale_blocks);

    registry->stats.unloaded_blocks--;
    registry->stats.stale_blocks++;
    registry->stats.unloaded_methods -= block_count(block);
    registry->stats.stale_methods += block_count(block);
    ACCOUNT_STEP(&registry->accounts, block_stale, MID_EVENT_BLOCK_STALE, block_first_id(block),
                 block, block_bytes(block));
}

void midp_block_free(mid_registry *registry, struct block *block)
{
    registry->stats.stale_blocks--;
    registry->stats.freed_blocks++;
    registry->stats.stale_methods -= block_count(block);
    registry->stats.freed_methods += block_count(block);
    registry->stats.freed_bytes += block_bytes(block);
    ACCOUNT_STEP(&registry->accounts, block_reclaim, MID_EVENT_BLOCK_RECLAIM, block_first_id(block),
                 block, block_bytes(block));

    for (enum piece piece = 0; piece < PIECES; piece++) {
        void *memory = block_piece(block, piece);
        atomic_store_explicit(&block->piece_starts[piece], ~(uintptr_t)memory,
                              memory_order_relaxed);
        free_piece(registry, piece, memory, block_piece_size(block, piece));
    }
    atomic_store_explicit(&block->stage, BLOCK_FREE, memory_order_relaxed);
    cds_list_del(&block->link);
    midp_class_put(registry, block->klass);
    midp_table_give_back(&registry->blocks, value_index(block_first_id(block)));
}

mid_status midp_block_find(mid_registry *registry, mid_id id, struct block **block)
{
    uint64_t key = directory_key(directory_entry(&registry->directory, id));
    if (!key_is_published(key, id))
        return id_was_reclaimed(registry, key, id) ? MID_E_STALE : MID_E_INVALID;
    *block = block_of(registry, id);
    return MID_OK;
}

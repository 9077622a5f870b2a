#include "runtime/block.h"

#include "base/stacks.h"

#define METHOD_WEIGHT UINT64_C(64)

mid_status midp_block_plan(struct method_list methods, struct block_draft *draft)
{
    *draft = (struct block_draft){.methods = methods};
    draft->sizes[PIECE_HANDLES] = methods.count * sizeof(handle_slot);
    return midp_symbols_measure(methods, &draft->sizes[PIECE_SYMBOLS], &draft->sizes[PIECE_LINES]);
}

static void *allocate_piece(struct runtime *runtime, enum piece piece, size_t size)
{
    if (piece == PIECE_HANDLES)
        return midp_slab_allocate(runtime->accounts, &runtime->slab, size);
    return midp_allocate(runtime->accounts, piece_tag(piece), size);
}

static void free_piece(struct runtime *runtime, enum piece piece, void *memory, size_t size)
{
    if (piece == PIECE_HANDLES)
        midp_slab_free(runtime->accounts, &runtime->slab, memory, size);
    else
        midp_free(runtime->accounts, piece_tag(piece), memory, size);
}

static mid_status prepare_tables(struct runtime *runtime, struct method_list methods)
{
    struct accounts *accounts = runtime->accounts;
    struct view *view = runtime->view;
    uint32_t index;
    mid_status status = midp_pool_prepare(accounts, &runtime->blocks, &index);
    if (status != MID_OK)
        return status;
    size_t directory_size = (index + 1) * sizeof(struct directory_entry);
    size_t stacks_size = view->stacks.base ? (index + 1) * sizeof(struct recorded_stack) : 0;
    if (!midp_region_commit(accounts, &view->directory_region, directory_size) ||
        !midp_region_commit(accounts, &view->stacks, stacks_size))
        return MID_E_NO_MEMORY;
    return midp_index_prepare(&runtime->index, &methods.first->handle, methods.count,
                              methods.stride);
}

mid_status midp_block_prepare(struct runtime *runtime, struct block_draft *draft)
{
    mid_status status = prepare_tables(runtime, draft->methods);
    if (status != MID_OK)
        return status;
    for (enum piece piece = 0; piece < PIECES; piece++) {
        if (draft->sizes[piece] == 0)
            continue;
        draft->pieces[piece] = allocate_piece(runtime, piece, draft->sizes[piece]);
        if (!draft->pieces[piece]) {
            for (enum piece done = 0; done < piece; done++)
                free_piece(runtime, done, draft->pieces[done], draft->sizes[done]);
            return MID_E_NO_MEMORY;
        }
    }
    return MID_OK;
}

static void fill_header(struct view *view, const struct block_draft *draft, mid_id first_id)
{
    struct block_view *block = view_block(view, first_id);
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
    atomic_store_explicit(&block->state, BLOCK_LIVE, memory_order_release);
    if (view->stacks.base)
        midp_stacks_record((struct recorded_stack *)view->stacks.base + value_index(first_id));
    atomic_store_explicit(&block->first_id, first_id, memory_order_release);
}

static void fill_pieces(const struct block_draft *draft)
{
    handle_slot *handles = draft->pieces[PIECE_HANDLES];
    for (size_t i = 0; i < draft->methods.count; i++)
        atomic_init(&handles[i], method_at(draft->methods, i).handle);
    if (draft->pieces[PIECE_SYMBOLS])
        midp_symbols_copy(draft->methods, draft->pieces[PIECE_SYMBOLS]);
    if (draft->pieces[PIECE_LINES])
        midp_lines_copy(draft->methods, draft->pieces[PIECE_LINES]);
}

static struct directory_entry *entry_of(const struct runtime *runtime, const struct block *block)
{
    return directory_entry(runtime->view->directory, block_first_id(&block->view));
}

static void set_key(struct directory_entry *entry, uint64_t key)
{
    atomic_store_explicit(&entry->inverted_key, ~key, memory_order_release);
}

struct block *midp_block_publish(struct runtime *runtime, const struct block_draft *draft,
                                 struct klass *klass)
{
    uint32_t count = (uint32_t)draft->methods.count;
    mid_id first_id = midp_pool_take(&runtime->blocks);
    struct block *block = block_of(runtime, first_id);
    fill_header(runtime->view, draft, first_id);
    fill_pieces(draft);
    block->view.klass = &klass->view;
    atomic_store_explicit(&block->view.lines_outlast, read_counter(&klass->view.line_drops),
                          memory_order_relaxed);
    block->live_count = count;
    block->evicted_holds = 0;
    klass->references++;
    cds_list_add_tail(&block->link, &klass->blocks);

    runtime->counts.live_blocks++;
    runtime->counts.live_methods += count;
    runtime->counts.registered_weight += block_bytes(block) + count * METHOD_WEIGHT;
    ACCOUNT_STEP(runtime->accounts, block_register, MID_EVENT_BLOCK_REGISTER, first_id, block,
                 block_bytes(block));
    struct directory_entry *entry = entry_of(runtime, block);
    entry->handles_origin =
        (uintptr_t)draft->pieces[PIECE_HANDLES] / sizeof(handle_slot) - first_id;
    set_key(entry,
            live_key(first_id + count - 1, class_value(klass), class_loader_value(&klass->view)));
    return block;
}

static void set_state(struct block *block, enum block_state state)
{
    atomic_store_explicit(&block->view.state, state, memory_order_relaxed);
}

void midp_block_clear(struct runtime *runtime, struct block *block)
{
    struct directory_entry *entry = entry_of(runtime, block);
    set_key(entry, directory_key(entry) | KEY_CLEARED);
    set_state(block, BLOCK_CLEARED);
    /* Its code no longer changes, so a later drop is not about it. */
    if (!lines_are_dropped(&block->view))
        atomic_store_explicit(&block->view.lines_outlast, UINT64_MAX, memory_order_relaxed);
    block->sequence = runtime->next_sequence++;
    list_move_to_end(&block->link, &runtime->withdrawn.cleared_blocks);

    runtime->counts.live_blocks--;
    runtime->counts.unloaded_blocks++;
    runtime->counts.cleared_block_bytes += block_bytes(block);
    ACCOUNT_STEP(runtime->accounts, block_unload, MID_EVENT_BLOCK_UNLOAD,
                 block_first_id(&block->view), block, block_bytes(block));
}

void midp_block_unpublish(struct runtime *runtime, struct block *block)
{
    set_key(entry_of(runtime, block), KEY_UNPUBLISHED);
    set_state(block, BLOCK_STALE);
    list_move_to_end(&block->link, &runtime->withdrawn.stale_blocks);

    struct runtime_counts *counts = &runtime->counts;
    counts->unloaded_blocks--;
    counts->stale_blocks++;
    counts->unloaded_methods -= block_count(&block->view);
    counts->stale_methods += block_count(&block->view);
    ACCOUNT_STEP(runtime->accounts, block_stale, MID_EVENT_BLOCK_STALE,
                 block_first_id(&block->view), block, block_bytes(block));
}

void midp_block_free(struct runtime *runtime, struct block *block)
{
    struct block_view *view = &block->view;
    struct runtime_counts *counts = &runtime->counts;
    counts->stale_blocks--;
    counts->freed_blocks++;
    counts->stale_methods -= block_count(view);
    counts->freed_methods += block_count(view);
    counts->freed_bytes += block_bytes(block);
    ACCOUNT_STEP(runtime->accounts, block_reclaim, MID_EVENT_BLOCK_RECLAIM, block_first_id(view),
                 block, block_bytes(block));

    for (enum piece piece = 0; piece < PIECES; piece++) {
        void *memory = block_piece(view, piece);
        atomic_store_explicit(&view->piece_starts[piece], ~(uintptr_t)memory, memory_order_relaxed);
        free_piece(runtime, piece, memory, block_piece_size(view, piece));
    }
    set_state(block, BLOCK_FREE);
    cds_list_del(&block->link);
    midp_class_put(runtime, class_of(block));
    midp_pool_give_back(&runtime->blocks, value_index(block_first_id(view)));
}

mid_status midp_block_find(const struct runtime *runtime, mid_id id, struct block **block)
{
    uint64_t key = key_of(runtime->view, id);
    if (!key_is_published(runtime->view->directory, key, id))
        return id_was_reclaimed(runtime->view, key, id) ? MID_E_STALE : MID_E_INVALID;
    *block = block_of(runtime, id);
    return MID_OK;
}

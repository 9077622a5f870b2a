#include "runtime/block.h"

#include "base/hot.h"
#include "base/stacks.h"

#define METHOD_WEIGHT UINT64_C(64)

IN_REGISTERING mid_status midp_block_plan(struct method_list methods, struct block_draft *draft)
{
    *draft = (struct block_draft){.methods = methods};
    draft->sizes[PIECE_HANDLES] = methods.count * sizeof(handle_slot);
    return midp_symbols_measure(methods, &draft->sizes[PIECE_SYMBOLS], &draft->has_wide_symbols,
                                &draft->sizes[PIECE_LINES]);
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

static mid_status prepare_tables(struct runtime *runtime)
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
    return MID_OK;
}

static mid_status allocate_pieces(struct runtime *runtime, struct block_draft *draft)
{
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

mid_status midp_block_prepare(struct runtime *runtime, struct block_draft *draft)
{
    struct method_list methods = draft->methods;
    mid_status status = prepare_tables(runtime);
    if (status == MID_OK)
        status = midp_index_prepare(&runtime->index, &methods.first->handle, methods.count,
                                    methods.stride);
    return status == MID_OK ? allocate_pieces(runtime, draft) : status;
}

static void fill_view(struct view *view, const struct block_draft *draft, mid_id first_id,
                      enum block_state state)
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
    block->is_shared = state == BLOCK_SPARE;
    block->has_wide_symbols = draft->has_wide_symbols;
    atomic_store_explicit(&block->state, state, memory_order_release);
    if (view->stacks.base) {
        struct recorded_stack *stack =
            (struct recorded_stack *)view->stacks.base + value_index(first_id);
        if (block->is_shared)
            midp_stacks_erase(stack);
        else
            midp_stacks_record(stack);
    }
    atomic_store_explicit(&block->first_id, first_id, memory_order_release);
}

/* All that does not depend on the class or the methods. */
static struct block *set_up(struct runtime *runtime, const struct block_draft *draft,
                            mid_id first_id, enum block_state state)
{
    struct block *block = block_of(runtime, first_id);
    fill_view(runtime->view, draft, first_id, state);
    block->live_count = 0;
    block->adopted = 0;
    block->holds = 0;
    directory_entry(runtime->view->directory, first_id)->handles_origin =
        (uintptr_t)draft->pieces[PIECE_HANDLES] / sizeof(handle_slot) - first_id;
    return block;
}

static void fill_pieces(const struct block_draft *draft)
{
    handle_slot *handles = draft->pieces[PIECE_HANDLES];
    for (size_t i = 0; i < draft->methods.count; i++)
        atomic_init(&handles[i], method_at(draft->methods, i).handle);
    if (draft->pieces[PIECE_SYMBOLS])
        midp_symbols_copy(draft->methods, draft->has_wide_symbols, draft->pieces[PIECE_SYMBOLS]);
    if (draft->pieces[PIECE_LINES])
        midp_lines_copy(draft->methods, draft->pieces[PIECE_LINES]);
}

static struct directory_entry *entry_of(const struct runtime *runtime, const struct block *block)
{
    return directory_entry(runtime->view->directory, block_first_id(&block->view));
}

static void count_live_methods(struct runtime *runtime, struct block *block, uint32_t count)
{
    block->live_count += count;
    runtime->counts.live_methods += count;
    runtime->counts.registered_weight += count * METHOD_WEIGHT;
}

static void join_class(struct runtime *runtime, struct block *block)
{
    struct klass *klass = class_of(block);
    klass->references++;
    cds_list_add_tail(&block->link, &klass->blocks);
    runtime->counts.live_blocks++;
    runtime->counts.registered_weight += block_bytes(block);
    ACCOUNT_STEP(runtime->accounts, block_register, MID_EVENT_BLOCK_REGISTER,
                 block_first_id(&block->view), block, block_bytes(block));
}

struct block *midp_block_publish(struct runtime *runtime, const struct block_draft *draft,
                                 struct klass *klass)
{
    uint32_t count = (uint32_t)draft->methods.count;
    mid_id first_id = midp_pool_take(&runtime->blocks);
    struct block *block = set_up(runtime, draft, first_id, BLOCK_LIVE);
    fill_pieces(draft);
    block->view.klass = &klass->view;
    atomic_store_explicit(&block->view.lines_outlast, read_counter(&klass->view.line_drops),
                          memory_order_relaxed);
    count_live_methods(runtime, block, count);
    join_class(runtime, block);
    directory_set_key(entry_of(runtime, block), live_key(first_id + count - 1, class_value(klass),
                                                         class_loader_value(&klass->view)));
    return block;
}

mid_status midp_shared_block_set_aside(struct runtime *runtime, struct block **block)
{
    struct block_draft draft = {
        .sizes = {[PIECE_HANDLES] = SHARED_BLOCK_SLOTS * sizeof(handle_slot),
                  [PIECE_SYMBOLS] = SHARED_BLOCK_SLOTS * sizeof(symbols_slot)}};
    mid_status status = prepare_tables(runtime);
    if (status == MID_OK)
        status = allocate_pieces(runtime, &draft);
    if (status == MID_OK)
        *block = set_up(runtime, &draft, midp_pool_set_aside(&runtime->blocks), BLOCK_SPARE);
    return status;
}

void midp_shared_block_grow(struct runtime *runtime, struct block *block)
{
    if (block->adopted == 0)
        join_class(runtime, block);
    size_t size = sighted_size(block_sighted_symbols(&block->view, block->adopted++));
    count_live_methods(runtime, block, 1);
    runtime->counts.registered_weight += size;
    ACCOUNT_STEP(runtime->accounts, block_grow, MID_EVENT_BLOCK_GROW, block_first_id(&block->view),
                 block, size);
}

/* False if a slot has been taken whose method is still to be adopted. */
static bool close_shared(struct block *block)
{
    unsigned char fill = atomic_load_explicit(&block->view.fill, memory_order_relaxed);
    do {
        if ((fill & FILL_COUNT) != block->adopted)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&block->view.fill, &fill, fill | FILL_CLOSED,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

static void set_state(struct block *block, enum block_state state)
{
    atomic_store_explicit(&block->view.state, state, memory_order_relaxed);
}

void midp_block_clear(struct runtime *runtime, struct block *block)
{
    if (block->view.is_shared && !close_shared(block))
        return;
    struct directory_entry *entry = entry_of(runtime, block);
    directory_set_key(entry, directory_key(entry) | KEY_CLEARED);
    set_state(block, BLOCK_CLEARED);
    /* The block's code no longer changes, so a later drop of its class's lines spares it. */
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
    directory_set_key(entry_of(runtime, block), KEY_UNPUBLISHED);
    set_state(block, BLOCK_STALE);
    list_move_to_end(&block->link, &runtime->withdrawn.stale_blocks);

    struct runtime_counts *counts = &runtime->counts;
    counts->unloaded_blocks--;
    counts->stale_blocks++;
    counts->unloaded_methods -= block_count(block);
    counts->stale_methods += block_count(block);
    ACCOUNT_STEP(runtime->accounts, block_stale, MID_EVENT_BLOCK_STALE,
                 block_first_id(&block->view), block, block_bytes(block));
}

static void free_sighted(struct runtime *runtime, struct sighted_symbols *symbols)
{
    size_t size = sighted_size(symbols);
    if (symbols->is_in_arena) {
        midp_overwrite(runtime->accounts, symbols, size);
        midp_arena_put(runtime, ((struct newborn *)symbols - 1)->arena);
    } else {
        midp_free(runtime->accounts, MID_TAG_SYMBOLS, symbols, size);
    }
}

void midp_block_free_pieces(struct runtime *runtime, struct block *block)
{
    struct block_view *view = &block->view;
    for (uint32_t offset = 0; offset < block->adopted; offset++)
        free_sighted(runtime, block_sighted_symbols(view, offset));
    for (enum piece piece = 0; piece < PIECES; piece++) {
        void *memory = block_piece(view, piece);
        atomic_store_explicit(&view->piece_starts[piece], ~(uintptr_t)memory, memory_order_relaxed);
        free_piece(runtime, piece, memory, block_piece_size(view, piece));
    }
}

void midp_block_free(struct runtime *runtime, struct block *block)
{
    struct block_view *view = &block->view;
    struct runtime_counts *counts = &runtime->counts;
    counts->stale_blocks--;
    counts->freed_blocks++;
    counts->stale_methods -= block_count(block);
    counts->freed_methods += block_count(block);
    counts->freed_bytes += block_bytes(block);
    ACCOUNT_STEP(runtime->accounts, block_reclaim, MID_EVENT_BLOCK_RECLAIM, block_first_id(view),
                 block, block_bytes(block));

    midp_block_free_pieces(runtime, block);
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

/*
 * First sight: registering a method with no lock and no allocation. Signal-safe.
 *
 * All that can fail comes first. The method is then published like any other, and joins the list of
 * newborns, from which the mutex's side adopts it. A thread may stop at any point here for as long
 * as it likes. That holds up no other sighting. Should this class unload, the sweep waits there.
 */
#include "base/hot.h"
#include "read/sighting.h"

static bool plan_symbols(const mid_sighting *method, struct sighted_symbols *plan)
{
    *plan = (struct sighted_symbols){.modifiers = method->modifiers,
                                     .line_count = method->line_count,
                                     .has_word = method->word != 0,
                                     .is_in_arena = true};
    return method->line_count <= MID_MAX_BLOCK_BYTES / sizeof(mid_line) &&
           measure(method->name, &plan->name_length) &&
           measure(method->signature, &plan->signature_length) &&
           measure(method->class_name, &plan->class_name_length) &&
           measure(method->source_file, &plan->source_file_length);
}

static void copy_symbols(const mid_sighting *method, const struct sighted_symbols *plan,
                         struct sighted_symbols *symbols)
{
    *symbols = *plan;
    if (plan->line_count > 0)
        memcpy(symbols->lines, method->lines, plan->line_count * sizeof(mid_line));
    char *next = (char *)sighted_name(symbols);
    next = copy_string(next, method->name, plan->name_length);
    next = copy_string(next, method->signature, plan->signature_length);
    next = copy_string(next, method->class_name, plan->class_name_length);
    copy_string(next, method->source_file, plan->source_file_length);
    if (plan->has_word)
        memcpy(sighted_word_place(symbols), &method->word, sizeof method->word);
}

/* The next ID of the class's open block, which is then busy; or 0. */
static mid_id take_slot_of_open_block(const struct view *view, const struct class_view *klass)
{
    uint64_t place = (uint64_t)atomic_load_explicit(&klass->open_block, memory_order_relaxed)
                     << VALUE_INDEX_SHIFT;
    /* Only a hint: the block may have been freed since, and its record put to any other use. */
    if (!key_has_live_place(key_of(view, place), place))
        return 0;
    struct block_view *block = view_block(view, place);
    if (block->klass != klass || !block->is_shared || lines_are_dropped(block))
        return 0;
    unsigned char fill = atomic_load_explicit(&block->fill, memory_order_relaxed);
    /* Pairs with the end of publish(), so that the key only ever grows. */
    bool taken = fill < SHARED_BLOCK_SLOTS && atomic_compare_exchange_strong_explicit(
                                                  &block->fill, &fill, (fill + 1) | FILL_BUSY,
                                                  memory_order_acquire, memory_order_relaxed);
    return taken ? block_first_id(block) + fill : 0;
}

/* The first ID of a new open block, which is then busy; or 0. */
static mid_id take_slot_of_spare_block(struct view *view, struct class_view *klass)
{
    mid_id first_id = pop_spare(&view->nursery.spare_block, &view->blocks,
                                offsetof(struct block_view, next_spare));
    if (!first_id)
        return 0;
    struct block_view *block = view_block(view, first_id);
    table_count_use(&block->slot);
    block->klass = klass;
    atomic_store_explicit(&block->lines_outlast, read_counter(&klass->line_drops),
                          memory_order_relaxed);
    atomic_store_explicit(&block->fill, 1 | FILL_BUSY, memory_order_relaxed);
    atomic_store_explicit(&block->state, BLOCK_LIVE, memory_order_relaxed);
    atomic_store_explicit(&klass->open_block, value_index(first_id), memory_order_relaxed);
    return first_id;
}

static void publish(struct view *view, struct newborn *newborn, mid_handle handle, mid_id id)
{
    struct block_view *block = view_block(view, id);
    atomic_store_explicit(block_symbols_slot(block, value_low(id)), (void *)(newborn + 1),
                          memory_order_relaxed);
    atomic_store_explicit((handle_slot *)block_piece(block, PIECE_HANDLES) + value_low(id), handle,
                          memory_order_relaxed);
    directory_set_key(directory_entry(view->directory, id),
                      live_key(id, block->klass->base.value, class_loader_value(block->klass)));
    /* Before the push, or the adoption could not take it out again. */
    midp_newborn_enter(view, handle, id);
    newborn->value = id;
    push_newborn(&view->nursery, newborn);
    /* Only now, so that a block's methods are adopted in order. It may have been closed since. */
    atomic_fetch_and_explicit(&block->fill, (unsigned char)~FILL_BUSY, memory_order_release);
}

static mid_status register_method(struct view *view, struct class_view *klass,
                                  const mid_sighting *method, size_t *size, mid_id *id)
{
    struct sighted_symbols plan;
    if (!plan_symbols(method, &plan))
        return MID_E_LIMIT;
    *size = sighted_size(&plan);
    struct newborn *newborn = allocate_newborn(&view->nursery, *size);
    if (!newborn)
        return MID_E_NO_MEMORY;
    copy_symbols(method, &plan, (struct sighted_symbols *)(newborn + 1));
    *id = take_slot_of_open_block(view, klass);
    if (!*id)
        *id = take_slot_of_spare_block(view, klass);
    if (!*id)
        return MID_E_NO_MEMORY;
    publish(view, newborn, method->handle, *id);
    return MID_OK;
}

static mid_status sight_in_class(struct view *view, struct class_view *klass,
                                 const mid_sighting *method, size_t *size, mid_id *id)
{
    /* Pairs with sweep_class(): either that waits for this method, or this sees the unload. */
    atomic_fetch_add_explicit(&klass->unadopted, 1, memory_order_seq_cst);
    mid_status status =
        class_is_live(klass) ? register_method(view, klass, method, size, id) : MID_E_UNLOADED;
    if (status != MID_OK)
        atomic_fetch_sub_explicit(&klass->unadopted, 1, memory_order_seq_cst);
    return status;
}

IN_SIGHTING mid_status midp_sight(struct view *view, struct class_view *klass,
                                  const mid_sighting *method, mid_id *id)
{
    size_t size = 0;
    /* A reused handle is adopted at once: mid_capture() may give the earlier ID until then. */
    const bool handle_is_reused = midp_find_live(view, method->handle, NULL) != 0;
    mid_status status = MID_E_BUSY;
    if (nursery_enter(&view->nursery)) {
        status = sight_in_class(view, klass, method, &size, id);
        nursery_leave(&view->nursery);
    }
    nursery_report(&view->nursery, status, 1, size);
    if (status == MID_OK && handle_is_reused)
        midp_doorbell_ring(view->nursery.doorbell);
    return status;
}

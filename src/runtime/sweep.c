#include "runtime/sweep.h"

#include "runtime/adopt.h"
#include "runtime/method.h"

/* As many as have their cache misses at once. */
#define METHODS_AT_ONCE (MIDP_SLICE_STEPS < 32 ? MIDP_SLICE_STEPS : 32)

/* Each of these does a little of the work, and returns its steps: 0 if it has to wait. */

static size_t sweep_methods(struct runtime *runtime, struct block *block)
{
    /* Since the last step, the block that it was in may have been cleared by a reused handle. */
    mid_id first_id = block_first_id(&block->view);
    uint32_t start = runtime->sweep.block == first_id ? runtime->sweep.next_offset : 0;
    uint32_t left = block_count(block) - start;
    uint32_t end = start + (left < METHODS_AT_ONCE ? left : METHODS_AT_ONCE);
    runtime->sweep.block = first_id;
    runtime->sweep.next_offset = end;

    for (uint32_t offset = start; offset < end; offset++)
        index_prefetch(&runtime->index, index_hash(block_handle(block, offset)));
    for (uint32_t offset = start; offset < end; offset++) {
        if (block_handle(block, offset) != 0)
            midp_method_unbind(runtime, block, offset);
    }
    return end - start;
}

static void finish_unload(struct runtime *runtime)
{
    /* Only now: until its last handle is zeroed, readers must not trust the directory. */
    warning_lower(&runtime->view->warnings, runtime->sweep.unloaded);
    runtime->sweep.unloaded = 0;
    runtime->sweep.finished_unloads++;
}

static size_t sweep_class(struct runtime *runtime, struct klass *klass)
{
    /* Pairs with midp_sight(). One that is under way sees the unload, or is soon a newborn. */
    if (atomic_load_explicit(&klass->view.unadopted, memory_order_seq_cst) > 0)
        return midp_adopt_one(runtime) ? 1 : 0;
    if (!cds_list_empty(&klass->blocks))
        return sweep_methods(runtime, first_block(&klass->blocks));
    midp_class_swept(runtime, klass);
    runtime->sweep.klass = NULL;
    if (!runtime->sweep.loader)
        finish_unload(runtime);
    return 1;
}

static size_t sweep_loader(struct runtime *runtime, struct loader *loader)
{
    /* Pairs with sight_in_loader(). A new class sees the unload, or is soon a newborn. */
    if (atomic_load_explicit(&loader->view.unadopted, memory_order_seq_cst) > 0)
        return midp_adopt_one(runtime) ? 1 : 0;
    if (cds_list_empty(&loader->classes)) {
        midp_loader_swept(runtime, loader);
        runtime->sweep.loader = NULL;
        finish_unload(runtime);
        return 1;
    }
    struct klass *klass = first_class(&loader->classes);
    cds_list_del_init(&klass->link);
    /* A class that its own unload has claimed comes through the queue, under its own warning. */
    if (midp_unload_claim(&klass->view.base, class_value(klass)))
        runtime->sweep.klass = klass;
    return 1;
}

static void begin_unload(struct sweep *sweep, struct unloadable *unloaded)
{
    sweep->unloaded = unloaded->value;
    if (value_low(unloaded->value) == VALUE_LOW_CLASS)
        sweep->klass = (struct klass *)unloaded;
    else
        sweep->loader = (struct loader *)unloaded;
}

bool midp_sweep(struct runtime *runtime, struct budget *budget)
{
    struct sweep *sweep = &runtime->sweep;
    /* The queue is in order, and no longer than this. Later unloads cannot prolong the call. */
    uint64_t goal = sweep->finished_unloads + warnings_total(&runtime->view->warnings);
    while (sweep->finished_unloads < goal) {
        if (budget->steps_left == 0)
            return false;
        if (sweep->unloaded == 0) {
            bool blocked;
            struct unloadable *unloaded = midp_unloads_take(&runtime->unloads, &blocked);
            if (!unloaded)
                return !blocked;
            begin_unload(sweep, unloaded);
        }
        size_t steps = sweep->klass ? sweep_class(runtime, sweep->klass)
                                    : sweep_loader(runtime, sweep->loader);
        if (steps == 0)
            return false;
        midp_spend(budget, steps);
    }
    return true;
}

void midp_sweep_recover(struct runtime *runtime)
{
    struct view *view = runtime->view;
    const struct sweep under_way = runtime->sweep;
    /* An unload raises this first, and it is lowered last. */
    if (warnings_total(&view->warnings) == 0)
        return;
    midp_unloads_forget(&runtime->unloads);
    if (under_way.unloaded)
        warning_raise(&view->warnings, under_way.unloaded);
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(&view->classes); index++) {
        struct klass *klass = table_record(&view->classes, index);
        const bool is_spare = !table_issued(&view->classes, class_value(klass));
        if (!is_spare && !klass->swept && !unloadable_is_live(&klass->view.base) &&
            klass != under_way.klass)
            midp_unloads_restore(&runtime->unloads, &klass->view.base);
    }
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(&view->loaders); index++) {
        struct loader *loader = table_record(&view->loaders, index);
        if (!loader->swept && !unloadable_is_live(&loader->view.base) && loader != under_way.loader)
            midp_unloads_restore(&runtime->unloads, &loader->view.base);
    }
}

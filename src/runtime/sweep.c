#include "runtime/sweep.h"

#include "runtime/method.h"

static void sweep_block(struct runtime *runtime, struct block *block)
{
    uint32_t count = block_count(&block->view);
    for (uint32_t offset = 0; offset < count; offset++)
        index_prefetch(&runtime->index, index_hash(block_handle(block, offset)));
    for (uint32_t offset = 0; offset < count; offset++) {
        if (block_handle(block, offset) != 0)
            midp_method_unbind(runtime, block, offset);
    }
}

static void sweep_class(struct runtime *runtime, struct klass *klass)
{
    while (!cds_list_empty(&klass->blocks))
        sweep_block(runtime, first_block(&klass->blocks));
    midp_class_swept(runtime, klass);
}

static void sweep_loader(struct runtime *runtime, struct loader *loader)
{
    struct klass *klass, *next;
    cds_list_for_each_entry_safe (klass, next, &loader->classes, link) {
        /* A class that its own unload has claimed comes through the queue, still counted. */
        if (midp_unload_claim(&klass->view.base, class_value(klass)))
            sweep_class(runtime, klass);
    }
    midp_loader_swept(runtime, loader);
}

void midp_sweep(struct runtime *runtime)
{
    for (struct unloadable *unloaded; (unloaded = midp_unloads_take(&runtime->unloads));) {
        uint64_t value = unloaded->value;
        if (value_low(value) == VALUE_LOW_CLASS)
            sweep_class(runtime, (struct klass *)unloaded);
        else
            sweep_loader(runtime, (struct loader *)unloaded);
        warning_lower(&runtime->view->warnings, value);
    }
}

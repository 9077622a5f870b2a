#include "runtime/runtime.h"

#include "base/stacks.h"
#include "runtime/block.h"
#include "runtime/reserve.h"

#define SLAB_BYTES_PER_BLOCK 64

void midp_withdrawn_init(struct withdrawn *batch)
{
    CDS_INIT_LIST_HEAD(&batch->cleared_blocks);
    CDS_INIT_LIST_HEAD(&batch->swept_classes);
    CDS_INIT_LIST_HEAD(&batch->stale_blocks);
    CDS_INIT_LIST_HEAD(&batch->index_tables);
    CDS_INIT_LIST_HEAD(&batch->arenas);
}

void midp_withdrawn_move(struct withdrawn *from, struct withdrawn *to)
{
    list_append_all(&from->cleared_blocks, &to->cleared_blocks);
    list_append_all(&from->swept_classes, &to->swept_classes);
    list_append_all(&from->stale_blocks, &to->stale_blocks);
    list_append_all(&from->index_tables, &to->index_tables);
    list_append_all(&from->arenas, &to->arenas);
}

static bool init_directory(struct view *view, size_t indexes)
{
    size_t entries = DIRECTORY_FEWEST_ENTRIES;
    while (entries < indexes)
        entries *= 2;
    if (!midp_region_reserve(&view->directory_region, MID_TAG_DIRECTORY, REGION_ALL_READABLE,
                             entries * sizeof(struct directory_entry)))
        return false;
    view->directory = directory_over(view->directory_region.base, entries);
    return true;
}

static bool init_tables(struct runtime *runtime, const mid_registry_options *options)
{
    static const struct record_layout blocks = {MID_TAG_BLOCKS, sizeof(struct block),
                                                offsetof(struct block, next_free)},
                                      classes = {MID_TAG_DIRECTORY, sizeof(struct klass),
                                                 offsetof(struct klass, next_free)},
                                      loaders = {MID_TAG_DIRECTORY, sizeof(struct loader),
                                                 offsetof(struct loader, next_free)};
    struct table_limits limits = {options->max_blocks, options->generations,
                                  options->seed & VALUE_FIELD_MASK};
    /* Generations far from the blocks' own, so that a class or loader does not pass as an ID. */
    struct table_limits apart = limits;
    apart.first_generation ^= MID_MAX_GENERATIONS / 2;

    struct table_limits with_spares = apart;
    with_spares.records += midp_reserve_most_classes(options->max_blocks);

    struct view *view = runtime->view;
    const bool is_ready = midp_pool_init(&runtime->blocks, &view->blocks, blocks, limits) &&
                          midp_pool_init(&runtime->classes, &view->classes, classes, with_spares) &&
                          midp_pool_init(&runtime->loaders, &view->loaders, loaders, apart);
    runtime->classes.end_limit = runtime->blocks.end_limit; /* until there is a reserve */
    return is_ready;
}

size_t midp_runtime_address_space_per_block(uint32_t flags)
{
    return sizeof(struct directory_entry) + sizeof(struct block) + sizeof(struct klass) +
           sizeof(struct loader) + SLAB_BYTES_PER_BLOCK +
           (flags & MID_RECORD_STACKS ? sizeof(struct recorded_stack) : 0);
}

bool midp_runtime_init(struct runtime *runtime, struct base *base, struct view *view,
                       const mid_registry_options *options)
{
    runtime->view = view;
    runtime->accounts = &base->accounts;
    runtime->lock = &base->lock;
    runtime->next_sequence = 1;
    runtime->symbols_may_move = true;
    view->nursery.doorbell = &base->doorbell;
    runtime->index = (struct index_writer){.index = &view->index,
                                           .accounts = &base->accounts,
                                           .replaced = &runtime->withdrawn.index_tables};
    midp_withdrawn_init(&runtime->withdrawn);
    midp_unloads_init(&runtime->unloads, view, &base->doorbell);

    size_t indexes = VALUE_FIRST_INDEX + (size_t)options->max_blocks;
    return init_directory(view, indexes) && init_tables(runtime, options) &&
           midp_slab_init(&runtime->slab, indexes * SLAB_BYTES_PER_BLOCK) &&
           (!(options->flags & MID_RECORD_STACKS) ||
            midp_region_reserve(&view->stacks, MID_TAG_OTHER, REGION_LEAK_ROOT,
                                indexes * sizeof(struct recorded_stack)));
}

void midp_runtime_destroy(struct runtime *runtime)
{
    struct view *view = runtime->view;
    struct region *regions[] = {&view->stacks,         &runtime->slab.region,
                                &view->loaders.region, &view->classes.region,
                                &view->blocks.region,  &view->directory_region};
    midp_reserve_destroy(runtime);
    midp_index_destroy(&runtime->index);
    for (size_t i = 0; i < CAA_ARRAY_SIZE(regions); i++)
        midp_region_release(runtime->accounts, regions[i]);
}

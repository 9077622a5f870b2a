/* Changes to a live class: more methods, or no more line tables. */
#include "registry.h"

typedef mid_status add_function(mid_registry *registry, struct klass *klass,
                                struct block_draft *draft, mid_id *ids);

static mid_status add_all(mid_registry *registry, struct klass *klass, struct block_draft *draft,
                          mid_id *ids)
{
    mid_status status = midp_block_prepare(registry, draft);
    if (status == MID_OK)
        midp_block_publish(registry, draft, klass, ids);
    return status;
}

static bool is_absent(const mid_registry *registry, const struct klass *klass, mid_handle handle)
{
    mid_id id = midp_method_bound_to(registry, handle);
    return id == 0 || block_of(registry, id)->klass != klass;
}

static mid_status add_absent(mid_registry *registry, struct klass *klass, struct block_draft *draft,
                             mid_id *ids)
{
    struct method_list methods = draft->methods;
    if (methods.count == 0)
        return MID_OK;
    size_t size = methods.count * sizeof(mid_method_def);
    mid_method_def *absent = midp_allocate(&registry->accounts, MID_TAG_OTHER, size);
    if (!absent)
        return MID_E_NO_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < methods.count; i++) {
        if (is_absent(registry, klass, method_at(methods, i)->handle))
            absent[count++] = *method_at(methods, i);
    }
    mid_status status = midp_block_plan((struct method_list){absent, count, sizeof *absent}, draft);
    if (status == MID_OK)
        status = add_all(registry, klass, draft, NULL);
    midp_free(&registry->accounts, MID_TAG_OTHER, absent, size);

    for (size_t i = 0; status == MID_OK && ids && i < methods.count; i++)
        ids[i] = midp_method_bound_to(registry, method_at(methods, i)->handle);
    return status;
}

static mid_status add_methods(mid_registry *registry, mid_class value, struct method_list methods,
                              add_function *add, mid_id *ids)
{
    struct block_draft draft;
    mid_status status = midp_block_plan(methods, &draft);
    if (status == MID_OK)
        status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    struct klass *klass;
    status = midp_class_find(registry, value, &klass);
    return midp_unlock(registry, status == MID_OK ? add(registry, klass, &draft, ids) : status);
}

mid_status mid_class_add_methods(mid_registry *registry, mid_class klass,
                                 const mid_method_def *methods, size_t count, size_t method_size,
                                 mid_id *ids)
{
    struct method_list list = {methods, count, method_size};
    return add_methods(registry, klass, list, add_all, ids);
}

mid_status mid_class_add_absent_methods(mid_registry *registry, mid_class klass,
                                        const mid_method_def *methods, size_t count,
                                        size_t method_size, mid_id *ids)
{
    struct method_list list = {methods, count, method_size};
    return add_methods(registry, klass, list, add_absent, ids);
}

mid_status mid_class_drop_lines(mid_registry *registry, mid_class klass)
{
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    struct klass *record;
    status = midp_class_find(registry, klass, &record);
    if (status != MID_OK)
        return midp_unlock(registry, status);

    /* The tables go with their blocks: an agent without a callback may still be reading them. */
    struct block *block;
    cds_list_for_each_entry (block, &record->blocks, link)
        atomic_store_explicit(&block->lines_dropped, true, memory_order_relaxed);
    return midp_unlock(registry, MID_OK);
}

/* Registering classes and loaders, and freeing them with their last reference. */
#include "registry.h"
#include "sized.h"

static mid_status find_unloadable(const struct table *table, uint64_t value, uint32_t low,
                                  void **record)
{
    if (value_low(value) != low || !table_issued(table, value))
        return MID_E_INVALID;
    struct unloadable *unloadable = table_record(table, value_index(value));
    *record = unloadable;
    /* Sequentially consistent, so that the loser of a race sees the winner's unswept_unloads. */
    bool live = atomic_load_explicit(&unloadable->live_value, memory_order_seq_cst) == value;
    return live ? MID_OK : MID_E_UNLOADED;
}

mid_status midp_loader_find(const mid_registry *registry, mid_loader value, struct loader **loader)
{
    void *record = NULL;
    mid_status status = find_unloadable(&registry->loaders, value, VALUE_LOW_LOADER, &record);
    *loader = record;
    return status;
}

mid_status midp_class_find(const mid_registry *registry, mid_class value, struct klass **klass)
{
    void *record = NULL;
    mid_status status = find_unloadable(&registry->classes, value, VALUE_LOW_CLASS, &record);
    *klass = record;
    /* If the record has been recycled meanwhile, the class is unloaded whatever this reads. */
    return status == MID_OK && !class_is_live(*klass) ? MID_E_UNLOADED : status;
}

/* A record of the table, with its names allocated but not yet taken. */
struct names_draft {
    char *names;
    size_t size;
    const char *second;
};

static mid_status prepare_names(mid_registry *registry, struct table *table, const char *first,
                                const char *second, struct names_draft *draft)
{
    size_t first_length, second_length;
    if (!midp_measure_name(first, &first_length) || !midp_measure_name(second, &second_length))
        return MID_E_LIMIT;
    uint32_t index;
    mid_status status = midp_table_prepare(&registry->accounts, table, &index);
    *draft = (struct names_draft){.second = ""};
    if (status != MID_OK || first_length + second_length == 0)
        return status;

    draft->size = first_length + second_length + 2 * sizeof("");
    draft->names = midp_allocate(&registry->accounts, MID_TAG_SYMBOLS, draft->size);
    if (!draft->names)
        return MID_E_NO_MEMORY;
    char *after_first = midp_copy_name(draft->names, first);
    midp_copy_name(after_first, second);
    draft->second = after_first;
    return MID_OK;
}

static void *take_unloadable(struct table *table, uint32_t low, const struct names_draft *draft)
{
    uint64_t value = midp_table_take(table) | low;
    struct unloadable *unloadable = table_record(table, value_index(value));
    unloadable->value = value;
    unloadable->references = 1;
    unloadable->names = draft->names;
    unloadable->names_size = (uint32_t)draft->size;
    cds_wfcq_node_init(&unloadable->unload_link);
    /* Pairs with the CAS in an unload, which goes on to use the link. */
    atomic_store_explicit(&unloadable->live_value, value, memory_order_release);
    return unloadable;
}

static void give_back_unloadable(mid_registry *registry, struct table *table,
                                 struct unloadable *unloadable)
{
    midp_free(&registry->accounts, MID_TAG_SYMBOLS, unloadable->names, unloadable->names_size);
    unloadable->names = NULL;
    midp_table_give_back(table, value_index(unloadable->value));
}

mid_status mid_loader_register(mid_registry *registry, const char *name, mid_loader *loader)
{
    mid_status status = loader ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    struct names_draft names;
    status = prepare_names(registry, &registry->loaders, name, NULL, &names);
    if (status == MID_OK) {
        struct loader *record = take_unloadable(&registry->loaders, VALUE_LOW_LOADER, &names);
        CDS_INIT_LIST_HEAD(&record->classes);
        registry->stats.live_loaders++;
        *loader = record->base.value;
    }
    return midp_unlock(registry, status);
}

void midp_loader_put(mid_registry *registry, struct loader *loader)
{
    if (--loader->base.references == 0)
        give_back_unloadable(registry, &registry->loaders, &loader->base);
}

static struct klass *publish_class(mid_registry *registry, const struct names_draft *names,
                                   struct loader *loader, void *cookie)
{
    struct klass *klass = take_unloadable(&registry->classes, VALUE_LOW_CLASS, names);
    /* Pairs with class_loader(), in a stale unload that holds no mutex. */
    atomic_store_explicit(&klass->loader, loader, memory_order_release);
    klass->source_file = names->second;
    klass->cookie = cookie;
    klass->swept = false;
    CDS_INIT_LIST_HEAD(&klass->blocks);
    CDS_INIT_LIST_HEAD(&klass->link);
    if (loader) {
        loader->base.references++;
        cds_list_add_tail(&klass->link, &loader->classes);
    }
    registry->stats.live_classes++;
    ACCOUNT_STEP(&registry->accounts, class_register, MID_EVENT_CLASS_REGISTER, klass->base.value,
                 klass, class_bytes(klass));
    return klass;
}

static mid_status register_class(mid_registry *registry, const mid_class_def *def,
                                 struct block_draft *block, mid_id *ids, mid_class *value)
{
    struct loader *loader = NULL;
    mid_status status =
        def->loader == MID_NO_LOADER ? MID_OK : midp_loader_find(registry, def->loader, &loader);
    if (status != MID_OK)
        return status;
    struct names_draft names;
    status = prepare_names(registry, &registry->classes, def->name, def->source_file, &names);
    if (status != MID_OK)
        return status;
    status = midp_block_prepare(registry, block);
    if (status != MID_OK) {
        midp_free(&registry->accounts, MID_TAG_SYMBOLS, names.names, names.size);
        return status;
    }
    struct klass *klass = publish_class(registry, &names, loader, def->cookie);
    *value = klass->base.value;
    midp_block_publish(registry, block, klass, ids);
    return MID_OK;
}

mid_status mid_class_register(mid_registry *registry, const mid_class_def *def,
                              const mid_method_def *methods, size_t count, size_t method_size,
                              mid_id *ids, mid_class *klass)
{
    struct block_draft block;
    mid_status status = def && klass ? sized_check(def, def->size, sizeof *def) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = midp_block_plan((struct method_list){methods, count, method_size}, &block);
    if (status == MID_OK)
        status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    return midp_unlock(registry, register_class(registry, def, &block, ids, klass));
}

void midp_class_put(mid_registry *registry, struct klass *klass)
{
    if (--klass->base.references > 0)
        return;
    registry->stats.unloaded_classes--;
    registry->stats.freed_classes++;
    registry->stats.freed_bytes += class_bytes(klass);
    ACCOUNT_STEP(&registry->accounts, class_reclaim, MID_EVENT_CLASS_RECLAIM, klass->base.value,
                 klass, class_bytes(klass));
    klass->source_file = NULL;
    give_back_unloadable(registry, &registry->classes, &klass->base);
    struct loader *loader = class_loader(klass);
    if (loader)
        midp_loader_put(registry, loader);
}

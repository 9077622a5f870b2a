#include "runtime/class.h"

#include "base/clock.h"
#include "base/hot.h"
#include "runtime/symbols.h"

/* Also makes sure that the pool has a record. */
static IN_REGISTERING mid_status prepare_names(struct runtime *runtime, struct table_pool *pool,
                                               const char *first, const char *second,
                                               struct names_draft *draft)
{
    size_t first_length, second_length;
    if (!midp_measure_name(first, &first_length) || !midp_measure_name(second, &second_length))
        return MID_E_LIMIT;
    uint32_t index;
    mid_status status = midp_pool_prepare(runtime->accounts, pool, &index);
    *draft = (struct names_draft){.first_length = first_length, .second_length = second_length};
    if (status != MID_OK || first_length + second_length == 0)
        return status;

    draft->size = names_size(first_length, second_length);
    draft->names = midp_allocate(runtime->accounts, MID_TAG_SYMBOLS, draft->size);
    if (!draft->names)
        return MID_E_NO_MEMORY;
    midp_copy_name(midp_copy_name(draft->names, first), second);
    return MID_OK;
}

static void *take_unloadable(struct table_pool *pool, uint32_t low, const struct names_draft *draft)
{
    uint64_t value = midp_pool_take(pool) | low;
    struct unloadable *unloadable = table_record(pool->table, value_index(value));
    unloadable->value = value;
    atomic_store_explicit(&unloadable->names, draft->names, memory_order_relaxed);
    unloadable->name_length = (uint16_t)draft->first_length;
    unloadable->source_file_length = (uint16_t)draft->second_length;
    cds_wfcq_node_init(&unloadable->unload_link);
    /* Pairs with the CAS in an unload, which goes on to use the link. */
    atomic_store_explicit(&unloadable->live_value, value, memory_order_release);
    return unloadable;
}

static void give_back_unloadable(struct runtime *runtime, struct table_pool *pool,
                                 struct unloadable *unloadable)
{
    midp_free(runtime->accounts, MID_TAG_SYMBOLS, unloadable_names(unloadable),
              unloadable_names_size(unloadable));
    atomic_store_explicit(&unloadable->names, NULL, memory_order_relaxed);
    midp_pool_give_back(pool, value_index(unloadable->value));
}

static size_t loader_bytes(const struct loader *loader)
{
    return sizeof *loader + unloadable_names_size(&loader->view.base);
}

IN_REGISTERING mid_status midp_loader_register(struct runtime *runtime, const char *name,
                                               mid_loader *loader)
{
    midp_pool_prefetch(&runtime->loaders);
    midp_pool_prefetch(&runtime->classes); /* a loader's first class follows at once */
    struct names_draft names;
    mid_status status = prepare_names(runtime, &runtime->loaders, name, NULL, &names);
    if (status != MID_OK)
        return status;
    struct loader *record = take_unloadable(&runtime->loaders, VALUE_LOW_LOADER, &names);
    record->references = 1;
    record->swept = false;
    record->serial = ++runtime->counts.registered_loaders;
    record->registered_at_ns = clock_now_ns();
    CDS_INIT_LIST_HEAD(&record->classes);
    runtime->counts.live_loaders++;
    runtime->counts.registered_weight += loader_bytes(record);
    *loader = record->view.base.value;
    return MID_OK;
}

mid_status midp_loader_get_info(const struct runtime *runtime, mid_loader loader,
                                mid_loader_info *info)
{
    struct unloadable *found;
    mid_status status = midp_find_loader(runtime->view, loader, &found);
    if (status == MID_E_INVALID)
        return status;
    const struct loader *record = (const struct loader *)found;
    if (record->view.base.value != loader || record->references == 0)
        return MID_E_STALE;
    info->state = status == MID_OK ? MID_LIVE : MID_UNLOADED;
    info->serial = record->serial;
    info->age_ns = clock_now_ns() - record->registered_at_ns;
    return MID_OK;
}

static void put_loader(struct runtime *runtime, struct loader *loader)
{
    if (--loader->references == 0)
        give_back_unloadable(runtime, &runtime->loaders, &loader->view.base);
}

void midp_loader_swept(struct runtime *runtime, struct loader *loader)
{
    loader->swept = true;
    if (loader->held_classes > 0)
        runtime->counts.held_owner_bytes += loader_bytes(loader);
    runtime->counts.live_loaders--;
    put_loader(runtime, loader);
}

IN_REGISTERING mid_status midp_class_prepare(struct runtime *runtime, const mid_class_def *def,
                                             struct class_draft *draft)
{
    struct unloadable *loader = NULL;
    if (def->loader != MID_NO_LOADER) {
        mid_status status = midp_find_loader(runtime->view, def->loader, &loader);
        if (status != MID_OK)
            return status;
    }
    draft->loader = (struct loader *)loader;
    draft->def = def;
    return prepare_names(runtime, &runtime->classes, def->name, def->source_file, &draft->names);
}

void midp_class_abandon(struct runtime *runtime, const struct class_draft *draft)
{
    midp_free(runtime->accounts, MID_TAG_SYMBOLS, draft->names.names, draft->names.size);
}

static inline void reset_class(struct klass *klass)
{
    klass->held_blocks = 0;
    klass->references = 1;
    klass->swept = klass->awaits_last_notice = klass->names_are_in_arena = false;
    CDS_INIT_LIST_HEAD(&klass->blocks);
    CDS_INIT_LIST_HEAD(&klass->link);
}

static inline void enrol_class(struct runtime *runtime, struct klass *klass)
{
    struct loader *loader = loader_of(klass);
    klass->cookie_root = class_cookie(&klass->view);
    if (loader) {
        loader->references++;
        cds_list_add_tail(&klass->link, &loader->classes);
    }
    runtime->counts.live_classes++;
    runtime->counts.registered_weight += class_bytes(klass);
    ACCOUNT_STEP(runtime->accounts, class_register, MID_EVENT_CLASS_REGISTER, class_value(klass),
                 klass, class_bytes(klass));
}

struct klass *midp_class_publish(struct runtime *runtime, const struct class_draft *draft)
{
    struct klass *klass = take_unloadable(&runtime->classes, VALUE_LOW_CLASS, &draft->names);
    class_define(&klass->view, (struct unloadable *)draft->loader, draft->def);
    reset_class(klass);
    enrol_class(runtime, klass);
    return klass;
}

mid_status midp_class_set_aside(struct runtime *runtime, struct klass **klass)
{
    uint32_t index;
    const mid_status status = midp_pool_prepare(runtime->accounts, &runtime->classes, &index);
    if (status != MID_OK)
        return status;
    *klass = table_record(runtime->classes.table, index);
    (*klass)->view.base.value = midp_pool_set_aside(&runtime->classes) | VALUE_LOW_CLASS;
    cds_wfcq_node_init(&(*klass)->view.base.unload_link);
    reset_class(*klass);
    return MID_OK;
}

/* False if the names have to stay where they are, and keep the arena. */
static bool move_names_out_of_arena(struct runtime *runtime, struct unloadable *klass)
{
    const size_t size = unloadable_names_size(klass);
    if (size == 0)
        return true;
    char *copy =
        runtime->symbols_may_move ? midp_allocate(runtime->accounts, MID_TAG_SYMBOLS, size) : NULL;
    if (!copy)
        return false;
    memcpy(copy, unloadable_names(klass), size);
    atomic_store_explicit(&klass->names, copy, memory_order_release);
    return true;
}

void midp_class_adopt(struct runtime *runtime, mid_class value, struct arena *arena)
{
    struct klass *klass = table_record(runtime->classes.table, value_index(value));
    struct loader *loader = loader_of(klass);
    klass->names_are_in_arena = !move_names_out_of_arena(runtime, &klass->view.base);
    if (!klass->names_are_in_arena)
        midp_arena_put(runtime, arena);
    enrol_class(runtime, klass);
    runtime->reserve.spare_classes--;
    atomic_fetch_sub_explicit(&klass->view.unadopted, 1, memory_order_relaxed);
    if (loader)
        atomic_fetch_sub_explicit(&loader->view.unadopted, 1, memory_order_relaxed);
}

mid_status midp_class_find(const struct runtime *runtime, mid_class value, struct klass **klass)
{
    struct class_view *found;
    mid_status status = midp_find_class(runtime->view, value, &found);
    *klass = (struct klass *)found;
    return status;
}

static void owe_notice(struct runtime *runtime, struct klass *klass)
{
    list_move_to_end(&klass->link, &runtime->withdrawn.swept_classes);
    runtime->counts.swept_class_bytes += class_bytes(klass);
}

void midp_class_swept(struct runtime *runtime, struct klass *klass)
{
    klass->swept = true;
    if (klass->held_blocks > 0)
        runtime->counts.held_owner_bytes += class_bytes(klass);
    owe_notice(runtime, klass);
    runtime->counts.live_classes--;
    runtime->counts.unloaded_classes++;
    ACCOUNT_STEP(runtime->accounts, class_unload, MID_EVENT_CLASS_UNLOAD, class_value(klass), klass,
                 class_bytes(klass));
}

void midp_class_hold(struct runtime *runtime, struct klass *klass)
{
    if (klass->held_blocks++ > 0)
        return;
    if (klass->swept)
        runtime->counts.held_owner_bytes += class_bytes(klass);
    struct loader *loader = loader_of(klass);
    if (loader && loader->held_classes++ == 0 && loader->swept)
        runtime->counts.held_owner_bytes += loader_bytes(loader);
}

void midp_class_unhold(struct runtime *runtime, struct klass *klass)
{
    if (--klass->held_blocks > 0)
        return;
    if (klass->swept)
        runtime->counts.held_owner_bytes -= class_bytes(klass);
    struct loader *loader = loader_of(klass);
    if (loader && --loader->held_classes == 0 && loader->swept)
        runtime->counts.held_owner_bytes -= loader_bytes(loader);
}

static void leave_arena(struct runtime *runtime, struct unloadable *klass)
{
    char *names = unloadable_names(klass);
    midp_overwrite(runtime->accounts, names, unloadable_names_size(klass));
    midp_arena_put(runtime, ((struct newborn *)names - 1)->arena);
    atomic_store_explicit(&klass->names, NULL, memory_order_relaxed);
}

static void free_class(struct runtime *runtime, struct klass *klass)
{
    runtime->counts.last_notices_due -= klass->awaits_last_notice;
    runtime->counts.unloaded_classes--;
    runtime->counts.freed_classes++;
    runtime->counts.freed_bytes += class_bytes(klass);
    ACCOUNT_STEP(runtime->accounts, class_reclaim, MID_EVENT_CLASS_RECLAIM, class_value(klass),
                 klass, class_bytes(klass));
    if (klass->names_are_in_arena)
        leave_arena(runtime, &klass->view.base);
    give_back_unloadable(runtime, &runtime->classes, &klass->view.base);
    struct loader *loader = loader_of(klass);
    if (loader)
        put_loader(runtime, loader);
}

void midp_class_put(struct runtime *runtime, struct klass *klass)
{
    klass->references -= 1U;
    if (klass->references > 0)
        return;
    if (!klass->view.on_names_free || klass->awaits_last_notice) {
        free_class(runtime, klass);
        return;
    }
    /* It goes the way of the first notice again, so a fork and a shutdown treat both alike. */
    klass->awaits_last_notice = true;
    klass->references = 1;
    runtime->counts.last_notices_due++;
    owe_notice(runtime, klass);
}

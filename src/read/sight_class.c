/*
 * The first sight of a class. Signal-safe.
 *
 * A spare class gets its names and becomes live, and then joins the newborns. Until its adoption it
 * counts as unadopted in itself and in its loader, so the sweep of either waits for that.
 */
#include "base/sized.h"
#include "read/sighting.h"

struct class_plan {
    mid_class_def def;
    struct unloadable *loader;
    uint16_t name_length, source_file_length;
};

static mid_status plan_class(const struct view *view, const mid_class_def *given,
                             struct class_plan *plan)
{
    mid_class_def *def = &plan->def;
    const mid_status status = SIZED_READ(mid_class_def, def, given, given->size);
    if (status != MID_OK)
        return status;
    def->name = def->name ? def->name : "";
    def->source_file = def->source_file ? def->source_file : "";
    if (!measure(def->name, &plan->name_length) ||
        !measure(def->source_file, &plan->source_file_length))
        return MID_E_LIMIT;
    plan->loader = NULL;
    return def->loader == MID_NO_LOADER ? MID_OK
                                        : midp_find_loader(view, def->loader, &plan->loader);
}

static size_t planned_size(const struct class_plan *plan)
{
    return names_size(plan->name_length, plan->source_file_length);
}

static void name_class(struct unloadable *klass, const struct class_plan *plan, char *names)
{
    klass->name_length = plan->name_length;
    klass->source_file_length = plan->source_file_length;
    if (planned_size(plan) == 0)
        return;
    copy_string(copy_string(names, plan->def.name, plan->name_length), plan->def.source_file,
                plan->source_file_length);
    atomic_store_explicit(&klass->names, names, memory_order_relaxed);
}

static mid_status register_class(struct view *view, const struct class_plan *plan, mid_class *value)
{
    struct newborn *newborn = allocate_newborn(&view->nursery, planned_size(plan));
    if (newborn)
        *value = pop_spare(&view->nursery.spare_class, &view->classes,
                           offsetof(struct class_view, next_spare));
    if (!newborn || !*value)
        return MID_E_NO_MEMORY;
    struct class_view *klass = table_record(&view->classes, value_index(*value));
    name_class(&klass->base, plan, (char *)(newborn + 1));
    class_define(klass, plan->loader, &plan->def);
    atomic_store_explicit(&klass->line_drops, 0, memory_order_relaxed);
    atomic_fetch_add_explicit(&klass->unadopted, 1, memory_order_relaxed);
    table_count_use(&klass->base.slot);
    /* Pairs with find() in find.c: whoever finds the class live sees all of the above. */
    atomic_store_explicit(&klass->base.live_value, *value, memory_order_release);
    /* After it is live, or its loader's sweep could take it for one that is already unloading. */
    newborn->value = *value;
    push_newborn(&view->nursery, newborn);
    return MID_OK;
}

static mid_status sight_in_loader(struct view *view, const struct class_plan *plan,
                                  mid_class *value)
{
    struct loader_view *loader = (struct loader_view *)plan->loader;
    /* Pairs with sweep_loader(): either that waits for this class, or this sees the unload. */
    atomic_fetch_add_explicit(&loader->unadopted, 1, memory_order_seq_cst);
    /* By its value: an empty loader's record is reused with no grace period. */
    const bool is_live =
        atomic_load_explicit(&loader->base.live_value, memory_order_seq_cst) == plan->def.loader;
    const mid_status status = is_live ? register_class(view, plan, value) : MID_E_UNLOADED;
    if (status != MID_OK)
        atomic_fetch_sub_explicit(&loader->unadopted, 1, memory_order_seq_cst);
    return status;
}

mid_status mid_class_sight(const mid_section *section, const mid_class_def *def, mid_class *klass)
{
    if (klass)
        *klass = 0;
    const struct mid_reader *reader = reader_of(section);
    PASS_ON(reader, mid_class_sight, section, def, klass);
    struct class_plan plan;
    mid_status status =
        reader && def && klass ? plan_class(reader->view, def, &plan) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    struct view *view = reader->view;
    status = MID_E_BUSY;
    if (nursery_enter(&view->nursery)) {
        status =
            plan.loader ? sight_in_loader(view, &plan, klass) : register_class(view, &plan, klass);
        nursery_leave(&view->nursery);
    }
    nursery_report(&view->nursery, status, METHODS_PER_SPARE_CLASS, planned_size(&plan));
    return status;
}

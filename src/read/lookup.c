/* The slow ways from a handle to its ID: those that look among the newborns too. Signal-safe. */
#include "read/view.h"

#include <string.h>

struct wanted {
    const struct view *view;
    const mid_sighting *method; /* NULL for any that has the handle */
};

static bool has_lines_of(const mid_method_info *info, const mid_sighting *method)
{
    return info->line_count == method->line_count &&
           (info->line_count == 0 ||
            memcmp(info->lines, method->lines, info->line_count * sizeof(mid_line)) == 0);
}

static bool is_same_or_inherited(const char *given, const char *resolved, const char *of_class)
{
    return strcmp(*given ? given : of_class, resolved) == 0;
}

bool midp_is_same_method(const struct view *view, mid_id id, const mid_sighting *method)
{
    const struct class_view *klass = view_block(view, id)->klass;
    mid_method_info info;
    midp_resolve(view, id, &info);
    return info.klass == method->klass && info.modifiers == method->modifiers &&
           strcmp(info.name, method->name) == 0 && strcmp(info.signature, method->signature) == 0 &&
           is_same_or_inherited(method->class_name, info.class_name,
                                unloadable_name(&klass->base)) &&
           is_same_or_inherited(method->source_file, info.source_file, klass->source_file) &&
           has_lines_of(&info, method);
}

static mid_id confirm(const void *context, uint64_t place, mid_handle handle)
{
    const struct wanted *wanted = context;
    const struct view *view = wanted->view;
    mid_id id;
    if (!place_has_handle(view, view->directory, unloads_are_unswept(view), place, handle, &id))
        return 0;
    return !wanted->method || midp_is_same_method(view, id, wanted->method) ? id : 0;
}

static mid_id find_newborn(const struct wanted *wanted, mid_handle handle)
{
    struct newborn_table *table = newborn_table(&wanted->view->nursery);
    for (int i = 0; table && i < NEWBORN_PROBES; i++) {
        /* Pairs with leave_table() in runtime/adopt.c: who misses it here finds it in the index. */
        mid_id entry = atomic_load_explicit(&newborn_home(table, handle)[i], memory_order_acquire);
        mid_id id = entry ? confirm(wanted, entry & VALUE_PLACE_MASK, handle) : 0;
        if (id)
            return id;
    }
    return 0;
}

mid_id midp_find_live(const struct view *view, mid_handle handle, const mid_sighting *method)
{
    const struct wanted wanted = {view, method};
    mid_id id = find_newborn(&wanted, handle);
    return id ? id : index_find(&view->index, handle, confirm, &wanted);
}

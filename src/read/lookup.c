/* The slow ways from a handle to its ID: those that look among the newborns too. Signal-safe. */
#include "base/hot.h"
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
           info.word == method->word && strcmp(info.name, method->name) == 0 &&
           strcmp(info.signature, method->signature) == 0 &&
           is_same_or_inherited(method->class_name, info.class_name,
                                unloadable_name(&klass->base)) &&
           is_same_or_inherited(method->source_file, info.source_file, class_source_file(klass)) &&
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

IN_SIGHTING mid_id midp_find_live(const struct view *view, mid_handle handle,
                                  const mid_sighting *method)
{
    const struct wanted wanted = {view, method};
    mid_id newborn = midp_newborn_find(view, handle);
    /* Any method in the index is older, and this newborn's adoption may be about to retire it. */
    if (newborn && method)
        return midp_is_same_method(view, newborn, method) ? newborn : 0;
    mid_id id = newborn ? confirm(&wanted, newborn & VALUE_PLACE_MASK, handle) : 0;
    return id ? id : index_find(&view->index, handle, confirm, &wanted);
}

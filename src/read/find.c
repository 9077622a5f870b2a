/* Classes and loaders by their values. */
#include "base/hot.h"
#include "read/view.h"

static mid_status find(const struct table *table, uint64_t value, uint32_t low,
                       struct unloadable **record)
{
    *record = NULL;
    if (value_low(value) != low || !table_issued(table, value))
        return MID_E_INVALID;
    *record = table_record(table, value_index(value));
    /* Sequentially consistent, so that the loser of a race sees the winner's warning. */
    bool live = atomic_load_explicit(&(*record)->live_value, memory_order_seq_cst) == value;
    return live ? MID_OK : MID_E_UNLOADED;
}

IN_REGISTERING mid_status midp_find_loader(const struct view *view, mid_loader value,
                                           struct unloadable **loader)
{
    return find(&view->loaders, value, VALUE_LOW_LOADER, loader);
}

IN_SIGHTING mid_status midp_find_class(const struct view *view, mid_class value,
                                       struct class_view **klass)
{
    struct unloadable *record;
    mid_status status = find(&view->classes, value, VALUE_LOW_CLASS, &record);
    *klass = (struct class_view *)record;
    /* If the record has been recycled meanwhile, the class is unloaded whatever this reads. */
    return status == MID_OK && !class_is_live(*klass) ? MID_E_UNLOADED : status;
}

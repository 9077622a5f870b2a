#include "read/newborn_table.h"

#include "base/hot.h"
#include "read/view.h"

/* The first of the NEWBORN_PROBES entries that may have the handle's ID. */
static _Atomic mid_id *home_of(struct newborn_table *table, mid_handle handle)
{
    return &table->ids[((index_hash(handle) >> 32) * table->homes) >> 32];
}

IN_SIGHTING void midp_newborn_prefetch(const struct view *view, mid_handle handle)
{
    struct newborn_table *table = newborn_table(&view->nursery);
    if (table) {
        __builtin_prefetch(home_of(table, handle));
        __builtin_prefetch(home_of(table, handle) + NEWBORN_PROBES - 1);
    }
}

static bool has_handle(const struct view *view, mid_id id, mid_handle handle)
{
    mid_id found;
    return place_has_handle(view, view->directory, false, id & VALUE_PLACE_MASK, handle, &found) &&
           found == id;
}

/* The entry's ID if that has the handle, else 0. Most entries are free. */
__attribute__((always_inline)) static inline mid_id
id_with_handle(const struct view *view, _Atomic mid_id *entry, mid_handle handle)
{
    /* Pairs with exchange(): who misses an adopted method here finds it in the index. */
    mid_id id = atomic_load_explicit(entry, memory_order_acquire);
    return caa_unlikely(id != 0) && has_handle(view, id, handle) ? id : 0;
}

static bool exchange(_Atomic mid_id *entry, mid_id from, mid_id to)
{
    return atomic_load_explicit(entry, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong_explicit(entry, &from, to, memory_order_release,
                                                   memory_order_relaxed);
}

IN_SIGHTING mid_id midp_newborn_find(const struct view *view, mid_handle handle)
{
    struct newborn_table *table = newborn_table(&view->nursery);
    if (!table)
        return 0;
    _Atomic mid_id *home = home_of(table, handle);
    for (int i = 0; i < NEWBORN_PROBES; i++) {
        mid_id id = id_with_handle(view, &home[i], handle);
        if (id)
            return id;
    }
    return 0;
}

IN_SIGHTING void midp_newborn_enter(struct view *view, mid_handle handle, mid_id id)
{
    _Atomic mid_id *home = home_of(newborn_table(&view->nursery), handle);
    bool entered = false;
    /* Threads that raced may have left several. */
    for (int i = 0; i < NEWBORN_PROBES; i++) {
        mid_id earlier = id_with_handle(view, &home[i], handle);
        if (earlier && exchange(&home[i], earlier, entered ? 0 : id))
            entered = true;
    }
    for (int i = 0; !entered && i < NEWBORN_PROBES; i++)
        entered = exchange(&home[i], 0, id);
}

void midp_newborn_leave(struct view *view, mid_handle handle, mid_id id)
{
    _Atomic mid_id *home = home_of(newborn_table(&view->nursery), handle);
    for (int i = 0; i < NEWBORN_PROBES; i++)
        exchange(&home[i], id, 0);
}

/* IDs -> frames with names. */
#include "base/cancel.h"
#include "native/names.h"

/* The section is short: reading a file would hold up every unload in the registry. */
static mid_status get_library(const mid_native *native, mid_id id, struct library **library,
                              mid_native_location *location)
{
    mid_section section;
    mid_status status = mid_read_begin(native->registry, MID_NO_AGENT, &section);
    if (status == MID_OK)
        status = midp_native_locate(native, &section, id, library, location);
    if (status == MID_OK)
        atomic_fetch_add_explicit(&(*library)->users, 1, memory_order_relaxed);
    mid_read_end(&section);
    return status;
}

static void read_once(mid_native *native, struct library *library)
{
    if (library->was_read || (library->build_id_size == 0 && !library->has_sure_file))
        return;
    library->was_read = midp_native_names_read(library);
    count_up(&native->unreadable_libraries, library->was_read && !library->names);
}

mid_status mid_native_symbolize(mid_native *native, mid_id id, mid_native_visitor *visit,
                                void *context)
{
    PASS_ON(native, mid_native_symbolize, native, id, visit, context);
    DEFER_CANCELLATION;
    struct library *library;
    mid_native_location location;
    mid_status status =
        native && visit ? get_library(native, id, &library, &location) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    status = turn_take(&library->turn);
    if (status == MID_OK) {
        read_once(native, library);
        midp_native_names_visit(library->names, &location, visit, context);
        turn_end(&library->turn);
    }
    midp_native_library_put(library);
    return status;
}

/* IDs -> frames with names. */
#include "base/cancel.h"
#include "native/names.h"

#include <stdlib.h>
#include <string.h>

/* The C++ ABI's. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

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

/* False if a later try may have more luck. */
static bool read_once(mid_native *native, struct library *library)
{
    if (library->was_read || (library->build_id_size == 0 && !library->has_sure_file))
        return true;
    library->was_read = midp_native_names_read(library);
    count_up(&native->unreadable_libraries, library->was_read && !library->names);
    return library->was_read;
}

static void visit_place(const struct place *place, mid_native_frame frame,
                        mid_native_visitor *visit, void *context)
{
    const char *name = place->function ? place->function : "";
    /* The demangler also takes types, and would make "float" of a function called f. */
    char *demangled = strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    frame.function = demangled ? demangled : name;
    frame.file = place->file ? place->file : "";
    frame.line = place->file ? place->line : 0;
    visit(context, &frame);
    free(demangled);
}

static mid_status visit_frames(mid_native *native, struct library *library,
                               const mid_native_location *location, mid_native_visitor *visit,
                               void *context)
{
    const mid_status status = turn_take(&library->turn);
    if (status != MID_OK)
        return status;
    const bool is_final = read_once(native, library);
    struct place places[MOST_PLACES] = {{0}};
    size_t count =
        library->names ? midp_native_names_find(library->names, location->offset, places) : 1;
    /* Before the visits, so that a visitor may symbolize too. */
    turn_end(&library->turn);
    while (count-- > 0) {
        const mid_native_frame frame = {sizeof frame, location, .is_inlined = count > 0};
        visit_place(&places[count], frame, visit, context);
    }
    return is_final ? MID_OK : MID_E_PENDING;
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
    status = visit_frames(native, library, &location, visit, context);
    midp_native_library_put(library);
    return status;
}

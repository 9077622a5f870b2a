/* Offset -> lines and inlined frames, from DWARF. For one thread at a time. */
#ifndef MIDP_NATIVE_DEBUG_INFO_H
#define MIDP_NATIVE_DEBUG_INFO_H

#include "native/place.h"
#include "native/ranges.h"

#include <elfutils/libdw.h>

/* Starts zeroed. */
struct debug_info {
    Dwarf *dwarf;
    Dwarf *supplement; /* what dwz has moved to a file that several share; or NULL */
    const struct ranges
        *symbols; /* sorted by the first search; they tell real code from discarded */
    struct unit *first_unit;
    struct ranges units;
};

/* Set `dwarf`, `supplement` and `symbols` first. False without memory. */
bool midp_native_index_units(struct debug_info *info);

/* Fills in the function at the offset, then what is inlined there. Returns how many; 1 at least. */
size_t midp_native_find_places(struct debug_info *info, uint64_t offset,
                               struct place places[MOST_PLACES]);

/* Leaves it zeroed. */
void midp_native_free_debug_info(struct debug_info *info);

#endif

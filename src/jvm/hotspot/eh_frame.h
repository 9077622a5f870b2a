/*
 * A shared library's own table for unwinding, .eh_frame. Signal-safe.
 *
 * It is only for a function that the look-ahead cannot leave, as through a switch's table. Its
 * pages are rarely resident, and hand-written code may have it wrong or not at all.
 */
#ifndef MIDP_HOTSPOT_EH_FRAME_H
#define MIDP_HOTSPOT_EH_FRAME_H

#include "jvm/hotspot/peek.h"

#define DWARF_REGISTERS 33 /* enough for the general ones and the return address, on any CPU */

/* How to leave a function at one of its instructions. Registers have DWARF's numbers. */
struct unwind_rule {
    uint8_t base, return_address;
    int32_t offset;                    /* from the register `base` to the caller's sp */
    int32_t saved_at[DWARF_REGISTERS]; /* from the caller's sp; 0 if it is still in the register */
};

/* `libraries` is the loader's first link_map. False if there is no rule, or one of another form. */
bool midp_find_unwind_rule(uintptr_t libraries, uintptr_t pc, struct unwind_rule *rule);

#endif

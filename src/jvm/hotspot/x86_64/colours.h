/* On x86-64 the address starts just above the one remapped bit that is set. */
#ifndef MIDP_HOTSPOT_COLOURS_H
#define MIDP_HOTSPOT_COLOURS_H

#include <stdbool.h>

#define ARE_REMAPPED_BITS_INVERTED false

static inline int address_shift_for(int remapped_bit)
{
    return remapped_bit + 1;
}

#endif

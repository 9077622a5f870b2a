/* On aarch64 the address starts above all four remapped bits, of which one is clear. */
#ifndef MIDP_HOTSPOT_COLOURS_H
#define MIDP_HOTSPOT_COLOURS_H

#include <stdbool.h>

#define ARE_REMAPPED_BITS_INVERTED true

static inline int address_shift_for(int remapped_bit)
{
    (void)remapped_bit;
    return 16;
}

#endif

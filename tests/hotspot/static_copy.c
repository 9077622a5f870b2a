/* Beside faults.c, an agent with a static copy of the library. */
#include "hotspot/x86_64/peek.h"

uintptr_t peek_in_copy(uintptr_t address);
uintptr_t peek_in_copy(uintptr_t address)
{
    return peek(address);
}

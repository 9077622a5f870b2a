/* Beside faults.c, an agent with a static copy of the library. */
#include "jvm/hotspot/faults.h"
#include "jvm/hotspot/peek.h"

uintptr_t peek_in_copy(uintptr_t address);
uintptr_t peek_in_copy(uintptr_t address)
{
    return peek(address);
}

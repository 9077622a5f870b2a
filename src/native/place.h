/* One frame's place in the source. */
#ifndef MIDP_NATIVE_PLACE_H
#define MIDP_NATIVE_PLACE_H

#include <stdint.h>

/* For one offset. Inlined frames that are deeper are left out. */
#define MOST_PLACES 128

/* Any of it may be NULL or 0. The strings last as long as the library's names. */
struct place {
    const char *function; /* not yet demangled */
    const char *file;
    uint32_t line;
};

#endif

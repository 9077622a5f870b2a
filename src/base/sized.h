/* Checks for structs that cross the API with their size. */
#ifndef MIDP_SIZED_H
#define MIDP_SIZED_H

#include <methodid/methodid.h>

#include <string.h>

/* When a struct grows, its first released size must stay acceptable here. */
static inline bool size_holds(size_t their_size, size_t our_size)
{
    return their_size >= our_size && their_size % sizeof(uint64_t) == 0;
}

static inline mid_status sized_check(const void *theirs, size_t their_size, size_t our_size)
{
    if (!size_holds(their_size, our_size))
        return MID_E_ARGUMENT;
    for (size_t at = our_size; at < their_size; at++) {
        if (((const char *)theirs)[at] != 0)
            return MID_E_UNSUPPORTED;
    }
    return MID_OK;
}

/* Fields that this version does not know read as 0. */
static inline void sized_zero_tail(void *theirs, size_t their_size, size_t our_size)
{
    if (their_size > our_size)
        memset((char *)theirs + our_size, 0, their_size - our_size);
}

static inline void sized_write(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memcpy(theirs, ours, our_size);
    sized_zero_tail(theirs, their_size, our_size);
}

#endif

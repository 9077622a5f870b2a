#ifndef MIDP_CLOCK_H
#define MIDP_CLOCK_H

#include "base/cancel.h"

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)

/* Signal-safe. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Sleeps for under a second, or less if a signal arrives. Returns the time for a further nap. */
static inline uint64_t clock_nap(uint64_t nap_ns, uint64_t longest_ns)
{
    DEFER_CANCELLATION;
    nanosleep(&(struct timespec){.tv_nsec = (long)nap_ns}, NULL);
    return nap_ns * 2 < longest_ns ? nap_ns * 2 : longest_ns;
}

#endif

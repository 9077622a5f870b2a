#ifndef STRESS_TIMING_H
#define STRESS_TIMING_H

#include <errno.h>
#include <time.h>

/* For the collector, once it has no work. */
#define FALLING_ASLEEP_US 20000

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Sleeps for under a second, however many signals arrive. */
static inline void nap(long microseconds)
{
    struct timespec left = {.tv_nsec = microseconds * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

#endif

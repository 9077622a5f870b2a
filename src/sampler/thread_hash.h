#ifndef MIDP_THREAD_HASH_H
#define MIDP_THREAD_HASH_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

/* A new thread often gets an ended one's pthread_t, but not its clock. The call is one load. */
static inline uint64_t hash_of_thread(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    const uint64_t hash = (uint64_t)clock * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

#endif

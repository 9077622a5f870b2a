/*
 * When each thread may take its next sample, for callers that cannot say how much time a signal
 * stands for. Signal-safe, so without TLS. An entry whose time has passed is free.
 */
#ifndef MIDP_RESTS_H
#define MIDP_RESTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define REST_SETS 512
#define RESTS_IN_SET 8

/*
 * An entry has a thread's key, and above that the end of its rest in microseconds. Those bits last
 * for 35 years.
 */
struct rests {
    _Atomic uint64_t sets[REST_SETS][RESTS_IN_SET];
};

/* Whether the calling thread is resting, or its set has no room to note a rest. */
bool midp_must_rest(const struct rests *rests, uint64_t now_ns);

void midp_rest_until(struct rests *rests, uint64_t end_ns);

#endif

/*
 * Keeps one thread's allocation samples within their share of its CPU time.
 *
 * A skipped sample's bytes cannot go to the next, as a timer's ticks do: code that allocates slowly
 * would get the bytes of the code before it. So samples are left out by chance, just as a longer
 * interval would leave them out, and the others weigh more.
 */
#ifndef AGENT_THINNING_H
#define AGENT_THINNING_H

#include <stdbool.h>
#include <stdint.h>

struct thinning {
    double factor; /* on the interval; 1 while no sample is left out */
    uint64_t period_start_ns, sample_start_ns, cost_ns;
    unsigned short random[3];
};

/* For the calling thread, as are the next two. */
struct thinning thinning_start(void);

/* What one sampled object stands for. */
struct estimate {
    uint64_t bytes, objects;
};

/* For an object that the JVM has picked at `interval`. False to leave it out. */
bool thinning_weigh(struct thinning *thinning, int64_t size, uint64_t interval,
                    struct estimate *estimate);

/* After the sample of an object that was not left out. */
void thinning_end_sample(struct thinning *thinning, uint64_t interval);

#endif

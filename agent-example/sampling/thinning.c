#include "sampling/thinning.h"

#include "base/nanoseconds.h"
#include "sampling/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The factor is set anew after this much of the thread's CPU time. */
#define PERIOD_NS (10 * NS_PER_MS)

struct thinning thinning_start(void)
{
    struct thinning thinning = {.factor = 1, .period_start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID)};
    const uint64_t seed = now_ns();
    memcpy(thinning.random, &seed, sizeof thinning.random);
    return thinning;
}

static void end_period(struct thinning *thinning, uint64_t cpu_ns)
{
    const double own_ns = (double)(cpu_ns - thinning->period_start_ns - thinning->cost_ns) + 1;
    const double allowed_ns = own_ns * SAMPLING_PERCENT / (100 - SAMPLING_PERCENT);
    /* The factor falls by a tenth a period at most, since one may have had no sample by chance. */
    const double change = fmax((double)thinning->cost_ns / allowed_ns, 0.9);
    const double periods = change < 1 ? own_ns / PERIOD_NS : 1;
    thinning->factor = fmax(thinning->factor * pow(change, periods), 1);
    thinning->period_start_ns = cpu_ns;
    thinning->cost_ns = 0;
}

static double chance_of_sample(int64_t size, double interval)
{
    return -expm1(-(double)size / interval);
}

bool thinning_weigh(struct thinning *thinning, int64_t size, uint64_t interval,
                    struct estimate *estimate)
{
    thinning->sample_start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (thinning->sample_start_ns - thinning->period_start_ns >= PERIOD_NS)
        end_period(thinning, thinning->sample_start_ns);
    const double chance = chance_of_sample(size, (double)interval * thinning->factor);
    estimate->bytes = (uint64_t)llround((double)size / chance);
    /* Rounded by chance, or a large object that stands for 1.4 would always count as 1. */
    estimate->objects = (uint64_t)(1 / chance + erand48(thinning->random));
    return erand48(thinning->random) * chance_of_sample(size, (double)interval) < chance;
}

void thinning_end_sample(struct thinning *thinning, uint64_t interval)
{
    const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - thinning->sample_start_ns;
    /* Whoever asks for samples more often than by default has asked for their cost too. */
    thinning->cost_ns +=
        interval < JVM_ALLOC_INTERVAL ? cost_ns * interval / JVM_ALLOC_INTERVAL : cost_ns;
}

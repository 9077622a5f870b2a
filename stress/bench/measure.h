/* Timing, and the comparison of two contenders within one run. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <methodid/methodid.h>

#include <pthread.h>

#define STACK_DEPTH 64

/* Does one round of work and returns what it cost, in a unit that both contenders share. */
typedef double contender(void *context);

struct comparison {
    double ratio;         /* the median of first / second, round by round */
    double first, second; /* their own medians */
    double error;         /* half the width of the ratio's 95% confidence interval */
};

/* Runs them in turn, swapping the order each round, after one round that is not counted. */
struct comparison compare(contender *first, contender *second, void *context, int rounds);

double median_of(contender *measure, void *context, int rounds);

/* Runs a contender in a child process, so that it starts with a clean heap. */
double in_fresh_process(contender *measure, void *context);

double now_ns(void);
double resident_bytes(void);
uint64_t random_below(uint64_t limit);

/* These end the process on failure. */
_Noreturn void fail(const char *what);
#define require(condition, what) ((condition) ? (void)0 : fail(what))
void check(mid_status status);
void *allocate(size_t count, size_t size);
pthread_t start_thread(void *(*run)(void *), void *argument);

#endif

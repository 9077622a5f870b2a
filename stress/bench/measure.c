#include "measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void fail(const char *what)
{
    fprintf(stderr, "methodid-bench: failed: %s\n", what);
    _exit(1);
}

void check(mid_status status)
{
    require(status == MID_OK, mid_status_text(status));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory, "allocating memory");
    return memory;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0, "starting a thread");
    return thread;
}

double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double resident_bytes(void)
{
    /* Unlike statm's, this count is exact. */
    char text[4096] = {0};
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    require(file && fread(text, 1, sizeof text - 1, file) > 0, "reading /proc/self/smaps_rollup");
    fclose(file);
    return 1024 * strtod(strstr(text, "Rss:") + strlen("Rss:"), NULL);
}

uint64_t random_below(uint64_t limit)
{
    return (uint64_t)lrand48() % limit;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Frees the values. */
static double take_median(double *values, int count)
{
    qsort(values, count, sizeof *values, by_value);
    double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    free(values);
    return median;
}

/* Whatever the distribution, the true median's rank has a standard deviation of sqrt(count) / 2. */
static double error_of_median(double *values, int count)
{
    qsort(values, count, sizeof *values, by_value);
    const int outside = (int)fmax(0, (count - 1.96 * sqrt(count) - 1) / 2);
    return (values[count - 1 - outside] - values[outside]) / 2;
}

struct comparison compare(contender *first, contender *second, void *context, int rounds)
{
    double *firsts = allocate(rounds, sizeof(double)), *seconds = allocate(rounds, sizeof(double));
    double *ratios = allocate(rounds, sizeof(double));
    first(context);
    second(context);
    for (int round = 0; round < rounds; round++) {
        if (round % 2 == 0)
            firsts[round] = first(context);
        seconds[round] = second(context);
        if (round % 2 == 1)
            firsts[round] = first(context);
        ratios[round] = firsts[round] / seconds[round];
    }
    const double error = error_of_median(ratios, rounds);
    return (struct comparison){take_median(ratios, rounds), take_median(firsts, rounds),
                               take_median(seconds, rounds), error};
}

double median_of(contender *measure, void *context, int rounds)
{
    double *values = allocate(rounds, sizeof *values);
    for (int round = 0; round < rounds; round++)
        values[round] = measure(context);
    return take_median(values, rounds);
}

double in_fresh_process(contender *measure, void *context)
{
    int ends[2];
    require(pipe(ends) == 0, "making a pipe");
    fflush(NULL);
    double value = 0;
    pid_t child = fork();
    if (child == 0) {
        value = measure(context);
        fflush(NULL);
        _exit(write(ends[1], &value, sizeof value) != sizeof value);
    }
    close(ends[1]);
    require(read(ends[0], &value, sizeof value) == sizeof value, "running a benchmark");
    close(ends[0]);
    waitpid(child, NULL, 0);
    return value;
}

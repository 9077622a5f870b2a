#ifndef STRESS_OPTIONS_H
#define STRESS_OPTIONS_H

#include "scenarios.h"

#define MAX_THREADS 64
#define EXIT_CANNOT_RUN 2

struct options {
    const char *program;
    double seconds; /* shared among the scenarios */
    uint64_t seed;
    bool reclaim;
    unsigned threads;
    unsigned patience;               /* in seconds */
    const struct scenario *scenario; /* NULL for all */
    bool json;
    bool crash;
};

/* Fixed before any thread starts. */
extern struct options options;

/* Exits after --help, --list or an error. */
void options_parse(int argc, char **argv);

bool options_select(const struct scenario *scenario);

#endif

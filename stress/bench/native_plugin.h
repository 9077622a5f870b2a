#ifndef BENCH_NATIVE_PLUGIN_H
#define BENCH_NATIVE_PLUGIN_H

#define PLUGIN_STEPS 8

/* A stack is an array of these, each of which calls the next. */
struct step {
    int (*run)(const struct step *next);
};

#endif

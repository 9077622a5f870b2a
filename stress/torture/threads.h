/* Threads that are interrupted by a profiling timer for as long as they run. */
#ifndef STRESS_THREADS_H
#define STRESS_THREADS_H

#include "options.h"

#include <pthread.h>
#include <signal.h>

typedef void thread_body(unsigned number, struct random *random);

struct thread {
    pthread_t id;
    thread_body *body;
    unsigned number;
    struct random random;
};

struct crew {
    struct thread threads[MAX_THREADS];
    unsigned size;
};

void crew_start(struct crew *crew, unsigned size, thread_body *body, struct random *seeds);
void crew_join(struct crew *crew);

/* From a crew's thread. Brings its next signal forward. */
void interrupt_after(long nanoseconds);

/* SIGPROF is blocked during the handler. */
void handle_signal(int number, void (*handler)(int, siginfo_t *, void *));

/* Exits if `error`, an errno value, is not 0: the test could not run, which is no violation. */
void require(int error, const char *action);

#endif

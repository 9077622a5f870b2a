/* The agent's own threads, and one that does each of a few tasks once a period. */
#ifndef AGENT_LOOP_H
#define AGENT_LOOP_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define LOOP_TASKS 2

struct loop {
    struct task {
        uint64_t period_ns; /* 0 for none; the first task has one */
        void (*run)(void *context);
    } tasks[LOOP_TASKS];
    void *context;

    pthread_t thread;
    bool running;
    pthread_mutex_t lock; /* for the next two */
    pthread_cond_t woken;
    bool is_stopping;
};

/* A thread with a small stack, which takes no signal of the JVM's. Says what is wrong. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* All signals but those of a fault, which the JVM must get to report it. */
void fill_with_all_but_faults(sigset_t *signals);

/* Fill the tasks and the context beforehand. Says what is wrong before it fails. */
bool loop_start(struct loop *loop);

/* Waits for a task in progress. Accepts a loop that is not running. False if it is abandoned. */
bool loop_stop(struct loop *loop);

/* As the JVM dies, when a task may wait for ever. No loop starts another, or is waited for. */
void loops_abandon(void);

#endif

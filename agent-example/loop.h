/* A thread that does something once a period. The JVM does not know of it. */
#ifndef AGENT_LOOP_H
#define AGENT_LOOP_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct loop {
    uint64_t period_ns;
    void (*action)(void *context);
    void *context;

    pthread_t thread;
    sem_t stop;
    bool running;
};

/* Fill the first three fields beforehand. Says what is wrong before it fails. */
bool loop_start(struct loop *loop);

/* Waits for an action in progress. Accepts a loop that is not running. */
void loop_stop(struct loop *loop);

#endif

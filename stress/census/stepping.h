/* Stopping a thread before each of its instructions. Each CPU has a file for it. */
#ifndef CENSUS_STEPPING_H
#define CENSUS_STEPPING_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Called in a signal handler. The thread runs on freely once this is false. */
typedef bool step_function(ucontext_t *context);

/* Once, when the JVM has its signal handlers. */
void prepare_stepping(step_function *on_step);

/*
 * For the calling thread. Stepping also ends where the thread changes its signal mask, since a trap
 * is fatal while its signal is blocked. glibc blocks it before it starts a thread.
 */
void start_stepping(void);

uintptr_t pc_of(const ucontext_t *context);

#endif

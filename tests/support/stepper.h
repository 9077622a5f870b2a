/* Stages every interleaving of one call with another, by single-stepping the first. x86-64 only. */
#ifndef TESTS_STEPPER_H
#define TESTS_STEPPER_H

#include <stdbool.h>

/* Runs between two instructions of `run`. Returning false lets the rest run undisturbed. */
typedef bool step_hook(long step);

void run_stepwise(void (*run)(void), step_hook *hook);

/* Runs `interruption` after that many instructions of `run`. False if `run` has fewer. */
bool interrupt_at(long step, void (*run)(void), void (*interruption)(void));

/*
 * The same for every step, in time linear in their number: each is tried in a child process, which
 * goes on to `check`. The library is not told of the fork. For a process with one thread,
 * and a `run` that does not allocate. Returns the number of steps, or -1 once a child has failed.
 */
long interrupt_everywhere(void (*run)(void), void (*interruption)(void), void (*check)(void));

#endif

/* The timers' signal: a real-time one that no one else uses. SIGPROF is left to other profilers. */
#ifndef AGENT_CPU_SIGNAL_H
#define AGENT_CPU_SIGNAL_H

#include <signal.h>
#include <stdbool.h>

typedef void signal_handler(int signal, siginfo_t *info, void *ucontext);

/*
 * Gives its number, or says what is wrong and gives 0. The handler is never removed: the default
 * action for a late signal is to end the process.
 */
int cpu_signal_take(signal_handler *handler);

/* False if someone has replaced the handler. */
bool cpu_signal_is_ours(void);

/* For the calling thread, and those that it starts. True if the signal was blocked. */
bool cpu_signal_unblock(void);

#endif

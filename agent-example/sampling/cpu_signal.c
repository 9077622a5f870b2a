#include "sampling/cpu_signal.h"

#include "base/loop.h"
#include "base/message.h"

#include <stdatomic.h>

/* The JDK has SIGRTMAX - 2 for closing channels, and Valgrind and others have its neighbours. */
#define HIGHEST_CANDIDATE (SIGRTMAX - 4)

static atomic_int taken;
static signal_handler *installed;

bool cpu_signal_is_ours(void)
{
    struct sigaction current;
    return taken && sigaction(taken, NULL, &current) == 0 && current.sa_sigaction == installed;
}

static int find_free(const sigset_t *avoided)
{
    for (int signal = HIGHEST_CANDIDATE; signal >= SIGRTMIN; signal--) {
        struct sigaction current;
        if (!sigismember(avoided, signal) && sigaction(signal, NULL, &current) == 0 &&
            current.sa_handler == SIG_DFL)
            return signal;
    }
    return 0;
}

int cpu_signal_take(signal_handler *handler)
{
    if (cpu_signal_is_ours())
        return taken;
    /* The application may be waiting for a blocked signal, with sigwait() or a signalfd. */
    sigset_t blocked, none;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&none);
    int signal = find_free(&blocked);
    if (!signal)
        signal = find_free(&none);
    /* A runtime with small stacks, such as Go's, gives its threads a stack for signals. */
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* The mask keeps another profiler from finding our handler on top of the stack. */
    fill_with_all_but_faults(&action.sa_mask);
    if (!signal || sigaction(signal, &action, NULL) != 0)
        return fail("cannot sample CPU time: no real-time signal is free");
    installed = handler;
    taken = signal;
    return signal;
}

bool cpu_signal_unblock(void)
{
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, taken);
    pthread_sigmask(SIG_UNBLOCK, &ours, &before);
    return sigismember(&before, taken) == 1;
}

#include "loop.h"

#include "message.h"
#include "nanoseconds.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static bool stopped_before(struct loop *loop, uint64_t deadline_ns)
{
    const struct timespec deadline = timespec_of(deadline_ns);
    while (sem_clockwait(&loop->stop, CLOCK_MONOTONIC, &deadline) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

static void *run(void *argument)
{
    struct loop *loop = argument;
    pthread_setname_np(pthread_self(), "methodid-loop");
    const uint64_t start = now_ns(), period = loop->period_ns;
    /* Periods that an action overran are skipped. */
    while (!stopped_before(loop, start + ((now_ns() - start) / period + 1) * period))
        loop->action(loop->context);
    return NULL;
}

bool loop_start(struct loop *loop)
{
    sem_init(&loop->stop, 0, 0);
    /* The thread inherits the mask, and so never takes a signal that is meant for the JVM. A fault
     * stays unblocked, or the JVM could not report it. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(&loop->thread, NULL, run, loop);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    loop->running = error == 0;
    return loop->running || fail("cannot start a thread for loop=: %s", strerror(error));
}

void loop_stop(struct loop *loop)
{
    if (!loop->running)
        return;
    sem_post(&loop->stop);
    pthread_join(loop->thread, NULL);
    sem_destroy(&loop->stop);
    loop->running = false;
}

#include "threads.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Debian 12's glibc has no name for it. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Not a round number, so that it drifts against the naps. */
#define SIGNAL_INTERVAL_NS 997000

void require(int error, const char *action)
{
    if (error == 0)
        return;
    fprintf(stderr, "methodid-stress: cannot %s: %s\n", action, strerror(error));
    _exit(EXIT_CANNOT_RUN);
}

void handle_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaddset(&action.sa_mask, SIGPROF);
    require(sigaction(number, &action, NULL) == 0 ? 0 : errno, "install a signal handler");
}

static _Thread_local timer_t timer;

void interrupt_after(long nanoseconds)
{
    struct itimerspec times = {.it_interval.tv_nsec = SIGNAL_INTERVAL_NS,
                               .it_value.tv_nsec = nanoseconds};
    timer_settime(timer, 0, &times, NULL);
}

/* On the wall clock: CPU-time timers may tick at only 250 Hz. */
static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 ? 0 : errno, "create a timer");
    interrupt_after(SIGNAL_INTERVAL_NS);
}

static void *run_thread(void *argument)
{
    const struct thread *thread = argument;
    struct random random = thread->random;
    counters_join();
    start_timer();
    thread->body(thread->number, &random);
    timer_delete(timer);
    return NULL;
}

void crew_start(struct crew *crew, unsigned size, thread_body *body, struct random *seeds)
{
    crew->size = size;
    for (unsigned number = 0; number < size; number++) {
        struct thread *thread = &crew->threads[number];
        *thread = (struct thread){.body = body, .number = number, .random = {random_word(seeds)}};
        require(pthread_create(&thread->id, NULL, run_thread, thread), "start a thread");
    }
}

void crew_join(struct crew *crew)
{
    for (unsigned number = 0; number < crew->size; number++)
        pthread_join(crew->threads[number].id, NULL);
}

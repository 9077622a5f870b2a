#include "base/loop.h"

#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>

/* A Java thread's. The default of 8 MiB would all be taken in a process that locks its memory. */
#define STACK_BYTES ((size_t)1 << 20)

#define JOIN_SLICE_NS (20 * NS_PER_MS)

static atomic_bool are_abandoned;
static size_t stack_bytes = STACK_BYTES;

void fill_with_all_but_faults(sigset_t *signals)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigfillset(signals);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(signals, faults[i]);
}

static int add_tls_size(struct dl_phdr_info *object, size_t size, void *sum)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        *(size_t *)sum += object->dlpi_phdr[i].p_type == PT_TLS ? object->dlpi_phdr[i].p_memsz : 0;
    return 0;
}

/* glibc takes it out of a thread's stack. Only once: in a forked child the loader may be locked. */
static void make_room_for_tls(void)
{
    dl_iterate_phdr(add_tls_size, &stack_bytes);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_room_for_tls);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t blocked, before;
    fill_with_all_but_faults(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!error)
        pthread_setname_np(*thread, "methodid-agent");
    return !error || fail("cannot start a thread: %s", strerror(error));
}

static bool stopped_before(struct loop *loop, uint64_t deadline_ns)
{
    const struct timespec deadline = timespec_of(deadline_ns);
    pthread_mutex_lock(&loop->lock);
    while (!loop->is_stopping && pthread_cond_timedwait(&loop->woken, &loop->lock, &deadline) == 0)
        continue;
    const bool stopped = loop->is_stopping;
    pthread_mutex_unlock(&loop->lock);
    return stopped;
}

/* Periods that have been overrun are skipped. */
static uint64_t next_time(const struct task *task, uint64_t start_ns)
{
    const uint64_t period = task->period_ns;
    return period ? start_ns + ((now_ns() - start_ns) / period + 1) * period : UINT64_MAX;
}

static void *run_tasks(void *argument)
{
    struct loop *loop = argument;
    const uint64_t start_ns = now_ns();
    uint64_t due_ns[LOOP_TASKS];
    for (size_t i = 0; i < LOOP_TASKS; i++)
        due_ns[i] = next_time(&loop->tasks[i], start_ns);
    for (;;) {
        size_t next = 0;
        for (size_t i = 1; i < LOOP_TASKS; i++)
            next = due_ns[i] < due_ns[next] ? i : next;
        if (stopped_before(loop, due_ns[next]) || are_abandoned)
            return NULL;
        loop->tasks[next].run(loop->context);
        due_ns[next] = next_time(&loop->tasks[next], start_ns);
    }
}

bool loop_start(struct loop *loop)
{
    pthread_mutex_init(&loop->lock, NULL);
    init_monotonic_condition(&loop->woken);
    loop->running = thread_start(&loop->thread, run_tasks, loop);
    return loop->running;
}

bool loop_stop(struct loop *loop)
{
    if (!loop->running)
        return true;
    pthread_mutex_lock(&loop->lock);
    loop->is_stopping = true;
    pthread_cond_signal(&loop->woken);
    pthread_mutex_unlock(&loop->lock);
    while (loop->running && !are_abandoned) {
        const struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + JOIN_SLICE_NS);
        loop->running = pthread_timedjoin_np(loop->thread, NULL, &deadline) != 0;
    }
    if (!loop->running)
        pthread_cond_destroy(&loop->woken);
    return !loop->running;
}

void loops_abandon(void)
{
    are_abandoned = true;
}

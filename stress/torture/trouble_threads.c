/* Samples on a thread before its start routine, and while libc takes it apart. */
#include "agent.h"
#include "timing.h"
#include "trouble.h"

enum age {
    STARTING,
    WORKING,
    ENDING,
};

static _Atomic enum age age;
static pthread_key_t ending_key;

static void on_signal(int number, siginfo_t *info, void *ucontext)
{
    enum age now = atomic_load_explicit(&age, memory_order_relaxed);
    count(SIGNALS_AT_THREAD_START, now == STARTING);
    count(SIGNALS_AT_THREAD_END, now == ENDING);
    on_profiling_signal(number, info, ucontext);
}

/* The other thread's signals seldom hit so short a time. */
static void signal_self(void *unused)
{
    (void)unused;
    raise(SIGUSR1);
}

static void prepare(void)
{
    handle_signal(SIGUSR1, on_signal);
    require(pthread_key_create(&ending_key, signal_self), "create a thread-specific key");
}

static void *live_briefly(void *random)
{
    pthread_setspecific(ending_key, random);
    atomic_store_explicit(&age, WORKING, memory_order_relaxed);
    take_sample(random);
    atomic_store_explicit(&age, ENDING, memory_order_relaxed);
    return NULL;
}

void signal_short_thread(struct random *random)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare);
    atomic_store_explicit(&age, STARTING, memory_order_relaxed);
    struct random its_random = {random_word(random)};
    pthread_t thread;
    require(pthread_create(&thread, NULL, live_briefly, &its_random), "start a thread");
    for (uint32_t signals = 1 + random_below(random, 8); signals > 0; signals--) {
        pthread_kill(thread, SIGUSR1);
        nap(1);
    }
    pthread_join(thread, NULL);
}

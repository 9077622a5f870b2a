/* Native code of an application's, for programs/Neighbour.java. It is loaded as an agent. */
#include <jni.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_workloads_Neighbour_##name(void);                                \
    JNIEXPORT result JNICALL Java_workloads_Neighbour_##name(void)

static atomic_int signals;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved);
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)vm, (void)options, (void)reserved;
    return JNI_OK;
}

static void count_signal(int signal)
{
    (void)signal;
    signals++;
}

NATIVE(jint, signalsCounted)
{
    return signals;
}

/* As a profiler does whose handler blocks no other signal. Both timers expire at every tick. */
NATIVE(jboolean, profileWithSigprof)
{
    struct sigaction before, action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, ._sigev_un._tid = gettid()};
    const struct itimerspec times = {{0, 1000000}, {0, 1000000}};
    timer_t timer;
    return sigaction(SIGPROF, &action, &before) == 0 && before.sa_handler == SIG_DFL &&
           timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0 &&
           timer_settime(timer, 0, &times, NULL) == 0;
}

NATIVE(jboolean, takeTheAgentsSignal)
{
    struct sigaction before, action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    return sigaction(SIGRTMAX - 4, &action, &before) == 0 && before.sa_handler != SIG_DFL;
}

NATIVE(jboolean, lockMemory)
{
    return mlockall(MCL_CURRENT | MCL_FUTURE) == 0;
}

static void *burn_briefly(void *unused)
{
    pthread_setname_np(pthread_self(), "native worker");
    for (struct timespec used = {0}; used.tv_nsec < 50000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

NATIVE(jboolean, runNativeThread)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, burn_briefly, NULL) == 0 &&
           pthread_join(thread, NULL) == 0;
}

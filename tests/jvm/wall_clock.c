/*
 * For LD_PRELOAD: makes the agent's timers run on wall time. The kernel checks CPU-time timers only
 * at its tick, so this is the way to be sampled every 100 us, and also while blocked.
 */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

static __typeof__(timer_create) *real_create;
static __typeof__(timer_settime) *real_settime;

/* Beforehand, since the agent also sets timers in its signal handler. */
__attribute__((constructor)) static void find_real_functions(void)
{
    *(void **)&real_create = dlsym(RTLD_NEXT, "timer_create");
    *(void **)&real_settime = dlsym(RTLD_NEXT, "timer_settime");
}

int timer_create(clockid_t clock_id, struct sigevent *restrict evp, timer_t *restrict timerid)
{
    return real_create(evp && evp->sigev_signo >= SIGRTMIN ? CLOCK_MONOTONIC : clock_id, evp,
                       timerid);
}

/* A point on a thread's CPU clock means nothing on this one. */
int timer_settime(timer_t timerid, int flags, const struct itimerspec *restrict value,
                  struct itimerspec *restrict ovalue)
{
    const struct itimerspec periodic = {value->it_interval, value->it_interval};
    return real_settime(timerid, 0, flags & TIMER_ABSTIME ? &periodic : value, ovalue);
}

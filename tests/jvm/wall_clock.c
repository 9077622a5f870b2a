/*
 * For LD_PRELOAD: makes the agent's timers run on wall time. The kernel checks CPU-time timers only
 * at its tick, so this is the way to be sampled every 100 us, and also while blocked.
 */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

int timer_create(clockid_t clock_id, struct sigevent *restrict evp, timer_t *restrict timerid)
{
    int (*real)(clockid_t, struct sigevent *, timer_t *);
    *(void **)&real = dlsym(RTLD_NEXT, "timer_create");
    return real(evp && evp->sigev_signo == SIGPROF ? CLOCK_MONOTONIC : clock_id, evp, timerid);
}

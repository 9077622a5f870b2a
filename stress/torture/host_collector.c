#include "host_collector.h"

#include "calls.h"
#include "timing.h"

#include <semaphore.h>

static sem_t work;

void host_collectors_reset(void)
{
    sem_init(&work, 0, 0);
}

void wake_host_collector(void *context)
{
    (void)context;
    count(WAKEUPS, 1);
    sem_post(&work);
}

void host_collectors_wake_all(void)
{
    for (unsigned i = 0; i < HOST_COLLECTORS; i++)
        sem_post(&work);
}

void run_host_collector(unsigned number, struct random *random)
{
    (void)number;
    while (is_before(COLLECTORS_STOP)) {
        if (sem_wait(&work) != 0)
            continue;
        mid_status status;
        while ((status = mid_collect(world.registry)) == MID_E_PENDING)
            nap(random_below(random, 1000));
        expect("mid_collect", status, MID_OK);
    }
}

#include "base/process.h"

#include "base/hot.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_uint forks;
static pthread_once_t fork_watch_once = PTHREAD_ONCE_INIT;
static bool fork_watch_installed;

static void count_fork(void)
{
    atomic_fetch_add_explicit(&forks, 1, memory_order_relaxed);
}

static void install_fork_watch(void)
{
    fork_watch_installed = pthread_atfork(NULL, NULL, count_fork) == 0;
}

void midp_process_adopt(struct process *process)
{
    process->forks_at_creation = atomic_load_explicit(&forks, memory_order_relaxed);
}

bool midp_process_init(struct process *process)
{
    pthread_once(&fork_watch_once, install_fork_watch);
    midp_process_adopt(process);
    return fork_watch_installed;
}

IN_REGISTERING bool midp_process_is_child(const struct process *process)
{
    return process->forks_at_creation != atomic_load_explicit(&forks, memory_order_relaxed);
}

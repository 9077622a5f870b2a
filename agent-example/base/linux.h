/* What glibc 2.28 or musl lacks, or spells in another way. */
#ifndef AGENT_LINUX_H
#define AGENT_LINUX_H

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static inline pid_t current_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* The condition's timed waits then take times of now_ns(). */
static inline void init_monotonic_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline bool is_mount_point(const char *path)
{
    const uint64_t mount_root = 0x2000; /* STATX_ATTR_MOUNT_ROOT, from Linux 5.8 on */
    struct {
        uint64_t mask_and_block_size, attributes, rest[30];
    } status = {0};
    return syscall(SYS_statx, AT_FDCWD, path, 0, 0, &status) == 0 && status.attributes & mount_root;
}

#endif

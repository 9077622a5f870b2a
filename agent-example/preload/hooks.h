/*
 * What is preloaded is only a shim, which needs nothing but the C library. It loads the profiler
 * with RTLD_LOCAL, so that the functions of zlib, libdw and the rest are not in the global scope.
 */
#ifndef PRELOAD_HOOKS_H
#define PRELOAD_HOOKS_H

#include <signal.h>
#include <stdbool.h>

/* Ignored by default, so a late one cannot end a program. */
#define TIMER_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))

struct hooks {
    /* Signal-safe. */
    bool (*is_in_own_process)(void);                    /* false in the child of a vfork() */
    bool (*take_tick)(siginfo_t *info, void *ucontext); /* false unless it is from our timer */
    void (*leave_faulty_walk)(void);     /* returns unless this thread is unwinding for a sample */
    void (*finish)(bool is_before_exec); /* has the file written, and waits for that */

    void (*start_thread)(void); /* starts the calling thread's timer */
    void (*before_fork)(void);
    void (*after_fork)(void); /* in both processes */

    /* Ends the profiler's thread; unless `always`, only if its capabilities are not the caller's.
     * If that gives true, restart_writer() must follow. */
    bool (*stop_writer)(bool always);
    void (*restart_writer)(void);
};

/* NULL if it cannot profile, and has said why. */
EXPORTED const struct hooks *methodid_preload_start(void);

#endif

/*
 * What is preloaded is only a shim, which needs nothing but the C library. It loads the profiler
 * with RTLD_LOCAL, so that no function of zlib, libdw and the rest takes the place of a program's.
 */
#ifndef PRELOAD_HOOKS_H
#define PRELOAD_HOOKS_H

#include <signal.h>
#include <stdbool.h>

/* Ignored by default, so a late one cannot end a program. */
#define TIMER_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))

/* The first three are signal-safe. */
struct hooks {
    bool (*is_in_own_process)(void);     /* false in the child of a vfork() */
    void (*leave_faulty_walk)(void);     /* returns unless this thread is unwinding for a sample */
    void (*finish)(bool is_before_exec); /* has the file written, and waits for that */
    void (*start_thread)(void);
    void (*stop_writer)(void); /* the profiler has no thread until the next */
    void (*restart_writer)(void);
};

/* NULL if it cannot profile, and has said why. */
EXPORTED const struct hooks *methodid_preload_start(void);

#endif

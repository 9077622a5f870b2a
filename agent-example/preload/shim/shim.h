#ifndef PRELOAD_SHIM_H
#define PRELOAD_SHIM_H

#include "preload/hooks.h"

#include <dlfcn.h>

/* dlsym() is not safe in a signal handler or after a vfork(), so each is looked up at the start. */
#define DECLARE_NEXT(name)                                                                         \
    static __typeof__(name) *next_##name;                                                          \
    __attribute__((constructor(101))) static void find_##name(void)                                \
    {                                                                                              \
        next_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                 \
    }
#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))

/* Signal-safe. NULL unless the profiler has started, and this is not the child of a vfork(). */
const struct hooks *hooks_of_this_process(void);

/* Once the profiler has started. */
void signals_take_over(const struct hooks *hooks);

#endif

/* Calls into the library that many threads make. */
#ifndef STRESS_CALLS_H
#define STRESS_CALLS_H

#include "options.h"
#include "violation.h"
#include "world.h"

#include <signal.h>

/* Lets a signal handler see that it has interrupted the library. */
extern _Thread_local volatile sig_atomic_t library_depth;

static inline mid_status leave_library(mid_status status)
{
    library_depth--;
    return status;
}

#define IN_LIBRARY(call) (library_depth++, leave_library(call))

/* Signal-safe. False if a small pool has no reader free. */
static inline bool got_reader(const char *call, mid_status status)
{
    bool may_be_busy = world.scenario->registry.readers != 0;
    return !(status == MID_E_BUSY && may_be_busy) && expect(call, status, MID_OK);
}

static inline bool begin_section(mid_agent agent, mid_section *section)
{
    return got_reader("mid_read_begin", IN_LIBRARY(mid_read_begin(world.registry, agent, section)));
}

static inline void synchronize(void)
{
    expect("mid_synchronize", mid_synchronize(world.registry, options.patience * 1000), MID_OK);
}

#endif

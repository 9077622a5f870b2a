/* What the threads of one round share. A round is the life of one registry. */
#ifndef STRESS_WORLD_H
#define STRESS_WORLD_H

#include "scenarios.h"

/* Threads stop in this order, since each kind needs the later ones in order to finish. */
enum phase {
    RUNNING,
    RUNTIME_STOPS,
    AGENTS_STOP,
    COLLECTORS_STOP,
};

struct world {
    const struct scenario *scenario;
    mid_registry *registry;
    _Atomic enum phase phase;
};

extern struct world world;

static inline bool is_before(enum phase phase)
{
    return atomic_load_explicit(&world.phase, memory_order_acquire) < phase;
}

#endif

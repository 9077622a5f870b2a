/* The sweep finishes an unload: it takes the methods' handles away and clears their blocks. */
#ifndef MIDP_SWEEP_H
#define MIDP_SWEEP_H

#include "runtime/runtime.h"

/*
 * Goes on where the last sweep, of any thread, has got to. True once every unload that had returned
 * before the call is swept. False if the budget ran out, or if another thread is half-way through
 * joining the queue ahead of them, or through a first sight in one of their classes or loaders.
 */
bool midp_sweep(struct runtime *runtime, struct budget *budget);

/* In the child of a fork, where an unload may have stopped half-way. Queues each one anew. */
void midp_sweep_recover(struct runtime *runtime);

#endif

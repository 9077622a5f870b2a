/* The sweep finishes an unload: it takes the methods' handles away and clears their blocks. */
#ifndef MIDP_SWEEP_H
#define MIDP_SWEEP_H

#include "runtime/runtime.h"

/* Sweeps all that has been unloaded. */
void midp_sweep(struct runtime *runtime);

#endif

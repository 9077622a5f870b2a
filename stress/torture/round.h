/* The life of one registry, and of the threads that use it. */
#ifndef STRESS_ROUND_H
#define STRESS_ROUND_H

#include "random.h"

/* For world.scenario. */
void round_start(struct random *seeds);

/* Unloads everything, audits what is left and destroys the registry. */
void round_finish(struct random *seeds);

#endif

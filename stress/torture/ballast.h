/*
 * Loaders that take the collector many slices. The ledger has no room for so many methods, so they
 * are judged apart, by what holds for all of a loader at once.
 */
#ifndef STRESS_BALLAST_H
#define STRESS_BALLAST_H

#include "random.h"

#include <methodid/methodid.h>

/* Loads one, unloads it, and reads it until its last notice. For one thread. */
void unload_ballast(struct random *random);

bool is_ballast(const mid_method_info *info);

/* True if the notice was for a class of the ballast. */
bool ballast_takes_notice(mid_class klass, void *cookie);

#endif

/* What some scenarios repeat on a thread of its own. */
#ifndef STRESS_TROUBLE_H
#define STRESS_TROUBLE_H

#include "random.h"

#define SMALL_POOL 8

void resolve_garbage(struct random *random);
void exhaust_readers(struct random *random);
void signal_short_thread(struct random *random);
void fork_child(struct random *random);

#endif

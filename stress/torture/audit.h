/* Checks of a whole registry: its counters, its memory, and what is left when all has gone. */
#ifndef STRESS_AUDIT_H
#define STRESS_AUDIT_H

#include <methodid/methodid.h>

/* While no other thread runs. */
void audit_reset(void);

/* Once the reserve for first sight is all that the registry has. */
void audit_reserved(void);

/* From the runtime's threads, for each block. */
void audit_registered(mid_id first_id, unsigned method_count);

/* Reads the registry's counters, checks them, and adds what is new to the scenario's. */
mid_stats audit_stats(void);

/* Once all is unloaded: waits for every notice and callback that is due. */
void audit_callbacks(void);

/* Once every agent has left too: all must be accounted for and, in reclaim mode, freed. */
void audit_remains(void);

#endif

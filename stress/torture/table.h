/* A table of samples, which every thread and signal adds to, and one thread flushes. */
#ifndef STRESS_TABLE_H
#define STRESS_TABLE_H

#include "random.h"

/* While no other thread runs. The second checks that nothing is left over. */
void table_create(void);
void table_destroy(void);

/* Signal-safe. */
void table_take_sample(struct random *random);

/* A scenario's trouble. */
void flush_table(struct random *random);

#endif

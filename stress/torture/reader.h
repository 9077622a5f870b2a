/* Threads that resolve recent IDs as fast as they can, in every form, with no hold on them. */
#ifndef STRESS_READER_H
#define STRESS_READER_H

#include "threads.h"

thread_body run_reader;

/* Signal-safe if the scenario's readers do not stall. One batch, several times over. */
void read_some(struct random *random);

#endif

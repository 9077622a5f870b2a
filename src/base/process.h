/* Telling the process that made a registry from a child of its fork. */
#ifndef MIDP_PROCESS_H
#define MIDP_PROCESS_H

#include <stdbool.h>

struct process {
    unsigned forks_at_creation;
};

bool midp_process_init(struct process *process);

/* Makes it the calling process's. */
void midp_process_adopt(struct process *process);

/* Signal-safe. In a child, the other threads never release the mutex or end their sections. */
bool midp_process_is_child(const struct process *process);

#endif

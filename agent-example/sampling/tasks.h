/*
 * The process's threads, as /proc has them. A /proc that was mounted outside our PID namespace has
 * other numbers for them than system calls take: a "task" is the first kind, and a tid the second.
 */
#ifndef AGENT_TASKS_H
#define AGENT_TASKS_H

#include <stdbool.h>
#include <sys/types.h>

#define SHORT_NAME_BYTES 16

/* One caller at a time. False, with errno, if there is no list. */
bool tasks_for_each(void (*visit)(pid_t tid, pid_t task));

/* The kernel's name of a thread. False, with "", if it has ended. */
bool task_short_name(pid_t task, char name[SHORT_NAME_BYTES]);

#endif

/*
 * A thread can rename itself at any time, and a signal handler can ask only the kernel, which keeps
 * 15 bytes of the name. So a CPU sample has that short name, and this leads from it to the whole.
 * One thread of the process can be several Java threads in turn, and each has a serial number.
 */
#ifndef AGENT_THREAD_NAMES_H
#define AGENT_THREAD_NAMES_H

#include "base/jvm.h"
#include "base/table.h"

#include <pthread.h>

#define SHORT_NAME_BYTES 16

struct thread_names {
    pthread_mutex_t lock;
    struct table generations[2]; /* a serial and a short name -> the offset of the whole name */
    unsigned newer;
};

/* Destroying accepts a zeroed struct. */
bool thread_names_create(struct thread_names *names, size_t capacity);
void thread_names_destroy(struct thread_names *names);

/* The kernel's name of any thread of the process. False, with "", if it has ended. */
bool thread_short_name(pid_t tid, char name[SHORT_NAME_BYTES]);

/* Notes that the short name which the thread has now stands for `name`. */
void thread_names_learn(struct thread_names *names, pid_t tid, uint32_t serial, const char *name);

/* Gives `short_name` itself if nothing better is known. */
void thread_names_find(struct thread_names *names, uint32_t serial, const char *short_name,
                       char name[THREAD_NAME_BYTES]);

/* After a flush. Forgets what has not been learnt again since the one before. */
void thread_names_age(struct thread_names *names);

#endif

/*
 * A thread can rename itself at any time, and a signal handler can ask only the kernel, which keeps
 * 15 bytes of the name. So a CPU sample has that short name, and this leads from it to the whole.
 * If a thread has had two names with one short name, it leads only to the part that is sure.
 * A label, from thread_labels.h, stands for one Java thread under one name.
 */
#ifndef AGENT_THREAD_NAMES_H
#define AGENT_THREAD_NAMES_H

#include "base/jvm.h"
#include "base/table.h"
#include "sampling/tasks.h"

#include <pthread.h>

struct thread_names {
    pthread_mutex_t lock;
    struct table generations[2]; /* a label and a short name -> the number of the whole name */
    unsigned newer;
};

/* `names` is zeroed. */
void thread_names_init(struct thread_names *names, size_t byte_limit);
void thread_names_destroy(struct thread_names *names);

/* Whether the JVM could have made `short_name` of `name`. */
bool thread_name_fits(const char *short_name, const char *name);

/* Notes that samples with that label and short name may have `name`. It ignores "". */
void thread_names_learn(struct thread_names *names, uint32_t label, const char *short_name,
                        const char *name);

/* Gives `short_name` if nothing better is known. With a label, it marks one that may be cut. */
void thread_names_find(struct thread_names *names, uint32_t label, const char *short_name,
                       char name[THREAD_NAME_BYTES]);

/* After a flush. Forgets what has not been learnt again since the one before. */
void thread_names_age(struct thread_names *names);

#endif

/*
 * Which name a thread's samples have. A sample carries the thread's label and its short name, and
 * thread_names.h leads from those two to the whole name. The caller has the lock of threads.h.
 */
#ifndef AGENT_THREAD_LABELS_H
#define AGENT_THREAD_LABELS_H

#include "sampling/thread_names.h"
#include "sampling/threads.h"

/* For a thread that is new, or new to the JVM. `name` is "" if it is not known. */
void label_start(struct thread *thread, const char *name);

/* The thread itself is taking that name. Its samples so far keep the name that it had. */
void label_rename(struct thread_names *names, struct thread *thread, const char *short_name,
                  const char *name);

/* A reading has found both names. If one is not as last known, the samples since are in doubt. */
void label_observe(struct thread_names *names, struct thread *thread, const char *short_name,
                   const char *name);

#endif

/*
 * Follows every thread of the process, so that all its CPU time is in the profile. A Java thread
 * has a timer. For the others, a round reads their clocks. The caller keeps the recorder alive.
 */
#ifndef AGENT_CENSUS_H
#define AGENT_CENSUS_H

#include "sampling/java_threads.h"
#include "sampling/recorder.h"

/* Counts from now on. ThreadStart and ThreadEnd events must be enabled already. */
void census_open(int signal, uint64_t interval_ns);

/* Starts the timers of the threads that were there at the open. */
void census_time_older_threads(void);

/* These three are for the calling thread. Its name is "" without the `threads` option. */
void census_enter_java(struct recorder *recorder, JNIEnv *jni, const char *name);
void census_rename(struct recorder *recorder, const char *name);
void census_leave_java(struct recorder *recorder, const char *name); /* takes a NULL recorder */

/* Records the time of the threads that have no timer. One caller at a time. */
void census_take(struct recorder *recorder);

/* Reads the names of `all` threads, or of the threads sampled since the last call. */
void census_learn_names(struct recorder *recorder, const struct java_threads *java_threads,
                        bool all);

/* Deletes the timers. The next round makes new ones, unless the signal is 0. */
void census_change_signal(int signal);

/* Records all that is still due, and deletes the timers. No handler may be inside the recorder. */
void census_close(struct recorder *recorder);

#endif

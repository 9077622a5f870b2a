/* A CPU-time timer for each thread. Its SIGPROF carries what the handler must know of the thread.
 */
#ifndef AGENT_TIMERS_H
#define AGENT_TIMERS_H

#include "recorder.h"

#include <signal.h>

struct thread_timer {
    _Atomic pid_t tid; /* 0 when the slot is free */
    timer_t timer;
    JNIEnv *jni; /* NULL for a thread that ran before the sampling started */
    char name[THREAD_NAME_BYTES];
};

void timers_open(uint64_t interval_ns);

/* Deletes every timer and refuses new ones. No handler may be inside the recorder. */
void timers_close(void);

void timers_add_current_thread(JNIEnv *jni, const char *name);
void timers_remove_current_thread(void);

/* Does nothing if the thread has a timer, or has ended. */
void timers_add_running_thread(pid_t tid);

/* Signal-safe. The slot that a signal names, perhaps out of date; NULL if it is someone else's. */
struct thread_timer *timers_slot_of(const siginfo_t *info);

/* Signal-safe, inside the recorder. Only if this is true may the slot's other fields be read. */
bool timer_is_for_current_thread(const struct thread_timer *slot);
void timer_pause(const struct thread_timer *slot);

#endif

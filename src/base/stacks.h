/* Native stacks, for events and for mid_describe(). */
#ifndef MIDP_STACKS_H
#define MIDP_STACKS_H

#include <methodid/diagnostics.h>

struct recorded_stack {
    void *_Atomic frames[MID_STACK_FRAMES]; /* NULL after the last */
};

/* Without the mutex, before the first stack is taken. */
void midp_stacks_prime(void);

void midp_stacks_record(struct recorded_stack *stack);
void midp_stacks_erase(struct recorded_stack *stack);

/* Calls back with a copy of the event that has the caller's stack. */
void midp_stacks_send(mid_event_callback *callback, void *context, const mid_event *event);

#endif

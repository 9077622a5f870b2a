#include "base/stacks.h"

#include "base/cancel.h"

#include <stdatomic.h>

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else /* as with musl */
#define backtrace(frames, count) ((void)(frames), 0)
#endif

#define EVENT_STACK_FRAMES 32

/* The first backtrace() loads the unwinder with dlopen(), which must not run under the mutex. */
void midp_stacks_prime(void)
{
    DEFER_CANCELLATION;
    void *frame;
    (void)backtrace(&frame, 1);
}

void midp_stacks_record(struct recorded_stack *stack)
{
    void *frames[1 + MID_STACK_FRAMES] = {0};
    (void)backtrace(frames, 1 + MID_STACK_FRAMES);
    for (int i = 0; i < MID_STACK_FRAMES; i++)
        atomic_store_explicit(&stack->frames[i], frames[1 + i], memory_order_release);
}

void midp_stacks_erase(struct recorded_stack *stack)
{
    atomic_store_explicit(&stack->frames[0], NULL, memory_order_release);
}

void midp_stacks_send(mid_event_callback *callback, void *context, const mid_event *event)
{
    void *frames[EVENT_STACK_FRAMES];
    mid_event with_stack = *event;
    with_stack.frame_count = (size_t)backtrace(frames, EVENT_STACK_FRAMES);
    with_stack.frames = frames;
    callback(context, &with_stack);
}

/*
 * No call of the library is a cancellation point, even where it waits or runs the host's code.
 *
 * POSIX does not list the two calls used here as signal-safe. In glibc and musl they only change a
 * word in the thread's own descriptor, which always exists.
 */
#ifndef MIDP_CANCEL_H
#define MIDP_CANCEL_H

#include <pthread.h>

/* A thread's settings before cancel_defer(). */
struct cancellation {
    int type, state;
};

/*
 * glibc makes cancellation asynchronous during a blocking call such as read(), and so also in a
 * signal handler that interrupts one. A request that is already on its way then ignores the state,
 * and looks only at the type.
 */
static inline struct cancellation cancel_defer_asynchronous(void)
{
    struct cancellation before = {.state = PTHREAD_CANCEL_DISABLE};
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &before.type);
    return before;
}

static inline struct cancellation cancel_defer(void)
{
    struct cancellation before = cancel_defer_asynchronous();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.state);
    return before;
}

/* The thread may be cancelled in this call. Only the outermost deferral restores anything. */
static inline void cancel_restore(const struct cancellation *before)
{
    int ignored;
    if (before->state != PTHREAD_CANCEL_DISABLE)
        pthread_setcancelstate(before->state, &ignored);
    if (before->type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(before->type, &ignored);
}

#define UNTIL_END_OF_BLOCK(deferral)                                                               \
    __attribute__((cleanup(cancel_restore), unused)) const struct cancellation deferred = (deferral)

#define DEFER_CANCELLATION UNTIL_END_OF_BLOCK(cancel_defer())

/* Cheaper, for signal-safe code that reaches no cancellation point but must not stop halfway. */
#define DEFER_ASYNCHRONOUS_CANCELLATION UNTIL_END_OF_BLOCK(cancel_defer_asynchronous())

#endif

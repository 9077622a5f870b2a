/* No call of the library is a cancellation point, even where it waits or runs the host's code. */
#ifndef MIDP_CANCEL_H
#define MIDP_CANCEL_H

#include <pthread.h>

/* Returns the state to restore. */
static inline int cancel_defer(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void cancel_restore(const int *state)
{
    int ignored;
    pthread_setcancelstate(*state, &ignored);
}

/*
 * Until the end of the enclosing block. POSIX does not list it as signal-safe, but in glibc and
 * musl it only changes a word in the thread's own descriptor, which always exists.
 */
#define DEFER_CANCELLATION                                                                         \
    __attribute__((cleanup(cancel_restore), unused)) const int cancel_state = cancel_defer()

#endif

#include "base/lock.h"

void midp_lock_init(struct lock *lock)
{
    lock->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void midp_lock_destroy(struct lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

void midp_lock(struct lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    role_take(&lock->holder);
}

void midp_unlock(struct lock *lock)
{
    role_leave(&lock->holder);
    pthread_mutex_unlock(&lock->mutex);
}

void midp_condition_init(struct condition *condition)
{
    condition->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

void midp_condition_destroy(struct condition *condition)
{
    pthread_cond_destroy(&condition->changed);
}

void midp_condition_wait(struct condition *condition, struct lock *lock)
{
    role_leave(&lock->holder);
    /* A thread cancelled in the wait would die with the mutex. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_cond_wait(&condition->changed, &lock->mutex);
    pthread_setcancelstate(cancel_state, NULL);
    role_take(&lock->holder);
}

void midp_condition_wake_all(struct condition *condition)
{
    pthread_cond_broadcast(&condition->changed);
}

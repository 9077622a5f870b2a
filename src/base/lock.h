/* The registry's one mutex. */
#ifndef MIDP_LOCK_H
#define MIDP_LOCK_H

#include "base/role.h"

struct lock {
    pthread_mutex_t mutex;
    struct role holder;
};

/* Something that threads wait for. */
struct condition {
    pthread_cond_t changed;
};

void midp_lock_init(struct lock *lock);
void midp_lock_destroy(struct lock *lock);
void midp_lock(struct lock *lock);
void midp_unlock(struct lock *lock);

void midp_condition_init(struct condition *condition);
void midp_condition_destroy(struct condition *condition);

/* Both need the mutex. A wait releases it meanwhile, and may end for no reason. */
void midp_condition_wait(struct condition *condition, struct lock *lock);
void midp_condition_wake_all(struct condition *condition);

#endif

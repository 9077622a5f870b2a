/* Bringing each registry into the child of a fork, where its other threads are gone. */
#ifndef MIDP_FORK_H
#define MIDP_FORK_H

#include <methodid/methodid.h>

struct follower {
    mid_registry *_Atomic next;
    bool is_ready; /* for the fork that is under way */
};

/* Both are called without the mutex. The first is false without memory. */
bool midp_follow_forks(mid_registry *registry);
void midp_cease_following_forks(mid_registry *registry);

#endif

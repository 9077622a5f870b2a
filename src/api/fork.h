/* MID_FOLLOW_FORK: bringing a registry into the child of a fork, where its other threads are gone.
 */
#ifndef MIDP_FORK_H
#define MIDP_FORK_H

#include "base/list.h"

#include <methodid/methodid.h>

struct follower {
    struct cds_list_head link;
    bool follows;
    bool is_ready; /* for the fork that is under way */
    bool is_locked;
};

/* Both are called without the mutex. The first is false without memory. */
bool midp_follow_forks(mid_registry *registry);

/* True if it did follow them. */
bool midp_cease_following_forks(mid_registry *registry);

#endif

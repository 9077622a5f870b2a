/*
 * Steers the machine along some path through the code. Signal-safe.
 *
 * Whichever way a branch goes, sound code returns to the same caller, so any path will do. At a new
 * branch it falls through, unless the machine knows that it leads forward and is due. Each later
 * time it tosses a coin, which soon finds the way out of a loop. From a dead end it goes back to a
 * way that it has left out.
 */
#ifndef MIDP_HOTSPOT_LOOKAHEAD_H
#define MIDP_HOTSPOT_LOOKAHEAD_H

#include "jvm/hotspot/machine.h"

#define MOST_UNTAKEN 8
#define BRANCH_PLACES 2048

struct lookahead {
    struct machine machine;
    struct registers settled; /* at the start, or when the last function was left */
    uintptr_t operand;        /* of the last step; 0 for a branch */
    int steps_left;
    unsigned untaken_count, untaken_end;
    struct registers untaken[MOST_UNTAKEN]; /* a ring of the newest */
    uint64_t met[BRANCH_PLACES / 64];       /* a bit for a hash of each branch's address */
};

void midp_lookahead_start(struct lookahead *ahead, const void *ucontext, struct range stack,
                          uintptr_t thread);

/*
 * Runs one instruction or more, while they only go on and the pc stays below `stop`. A branch that
 * is taken counts as MOVE_JUMP.
 */
enum move midp_advance(struct lookahead *ahead, uintptr_t stop);

/* After a dead end. False if no other path is left. */
bool midp_backtrack(struct lookahead *ahead);

/* Once a function has been left: gives up the other paths through it, and all stores but those to
 * its callers' frames. */
void midp_settle(struct lookahead *ahead);

#endif

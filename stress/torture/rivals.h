/* Makes two threads, or a thread and a signal handler, race to make the same change. */
#ifndef STRESS_RIVALS_H
#define STRESS_RIVALS_H

#include "random.h"

typedef void race_leg(void *argument);

enum rival {
    ANY_RIVAL, /* the leg is signal-safe */
    THREAD_RIVAL,
};

/* Runs `own`, and offers `theirs` meanwhile. True if a rival ran it; it has finished by then. */
bool race(race_leg *own, race_leg *theirs, void *argument, enum rival rival, struct random *random);

/* Runs a leg that is on offer to this kind of rival, if there is one. */
void take_up_race(enum rival rival);

#endif

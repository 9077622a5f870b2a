#include "rivals.h"

#include "timing.h"

#include <stdatomic.h>

#define SPINS_FOR_A_RIVAL 2000

struct offer {
    race_leg *leg;
    void *argument;
    atomic_bool finished;
};

static struct offer *_Atomic offers[THREAD_RIVAL + 1];

static bool swap_offer(enum rival rival, struct offer *from, struct offer *to)
{
    return atomic_compare_exchange_strong_explicit(&offers[rival], &from, to, memory_order_acq_rel,
                                                   memory_order_relaxed);
}

/* Spinning starts both legs together. Napping finds a rival even on one core. */
static void wait_for_rival(enum rival rival, const struct offer *offer, struct random *random)
{
    if (one_in(random, 32))
        nap(1);
    for (unsigned spins = random_below(random, SPINS_FOR_A_RIVAL); spins > 0; spins--) {
        if (atomic_load_explicit(&offers[rival], memory_order_relaxed) != offer)
            return;
    }
}

bool race(race_leg *own, race_leg *theirs, void *argument, enum rival rival, struct random *random)
{
    struct offer offer = {.leg = theirs, .argument = argument};
    bool offered = swap_offer(rival, NULL, &offer);
    if (offered)
        wait_for_rival(rival, &offer, random);
    own(argument);
    if (!offered || swap_offer(rival, &offer, NULL))
        return false;
    while (!atomic_load_explicit(&offer.finished, memory_order_acquire))
        nap(1);
    return true;
}

void take_up_race(enum rival rival)
{
    struct offer *offer = atomic_load_explicit(&offers[rival], memory_order_relaxed);
    if (!offer || !swap_offer(rival, offer, NULL))
        return;
    offer->leg(offer->argument);
    atomic_store_explicit(&offer->finished, true, memory_order_release);
}

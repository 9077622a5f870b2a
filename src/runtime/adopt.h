/*
 * Adoption finishes what first sight began: it counts a method, links its block to its class, puts
 * its handle in the index, and moves its symbols to memory of their own. class.c does
 * the like for a class. It cannot fail.
 */
#ifndef MIDP_ADOPT_H
#define MIDP_ADOPT_H

#include "runtime/runtime.h"

/* Queues the nursery's newborns for adoption. From then on each keeps its arena. */
void midp_take_newborns(struct runtime *runtime);

/* Adopts the oldest newborn. False if there is none. */
bool midp_adopt_one(struct runtime *runtime);

/* True once every method and class whose first sight had returned before the call is adopted. */
bool midp_adopt(struct runtime *runtime, struct budget *budget);

static inline bool newborns_are_waiting(const struct runtime *runtime)
{
    return runtime->adoption.oldest ||
           atomic_load_explicit(&runtime->view->nursery.newborns, memory_order_seq_cst);
}

#endif

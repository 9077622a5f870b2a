/*
 * The time that each thread has yet to run before its next sample. Signal-safe, so without TLS.
 *
 * Only a thread in debt has an entry, which is rare. One that finds its set full takes over an
 * entry together with that debt. So the debts' sum is paid, and an ended thread's entry is freed.
 */
#ifndef MIDP_DEBTS_H
#define MIDP_DEBTS_H

#include <stdatomic.h>
#include <stdint.h>

#define DEBT_SETS 512
#define DEBTS_IN_SET 8

/* An entry is 0, or has a thread's key in its high half and microseconds in its low half. */
struct debts {
    atomic_bool has_had_any; /* until then a sample is spared a cache miss */
    _Atomic uint64_t sets[DEBT_SETS][DEBTS_IN_SET];
};

/* Removes the calling thread's debt, and returns it in nanoseconds. */
uint64_t midp_debt_take(struct debts *debts);

/* Gives the calling thread a debt, after midp_debt_take(). It is rounded up. */
void midp_debt_put(struct debts *debts, uint64_t debt_ns);

#endif

/*
 * Read sections and grace periods, on ck_epoch.
 *
 * A section leases one of a fixed pool of records, so it needs no TLS, and a nested section is just
 * another lease. A grace period is two ticks of the epoch: ck ticks only when every open section
 * has seen the current value, so the second tick after an event shows that every section open at
 * that event has ended. Nothing is ever queued with ck_epoch_call().
 */
#ifndef MIDP_READERS_H
#define MIDP_READERS_H

#include "accounts.h"

#include <ck_epoch.h>
#include <stdatomic.h>

#define LEASE_FREE UINT64_C(0)
#define LEASE_WITHOUT_AGENT UINT64_C(1)

struct mid_reader {
    ck_epoch_record_t record;
    _Atomic uint64_t lease; /* LEASE_*, or the section's mid_agent */
    _Atomic uint64_t sections_begun;
    mid_registry *registry;
    /* Under the mutex: when a section was first seen open. Reading a clock would slow sections. */
    uint64_t observed_section;
    uint64_t observed_at_ns;
};

struct readers {
    struct mid_reader *pool;
    uint32_t count;
    ck_epoch_t epoch;
    _Alignas(CACHE_LINE) atomic_bool ticking; /* a try-lock on `ticker` */
    _Atomic uint64_t wide_epoch;              /* a recent epoch, without ck's 32-bit wrap */
    ck_epoch_record_t ticker;
};

bool midp_readers_init(struct accounts *accounts, struct readers *readers, uint32_t count,
                       mid_registry *registry);
void midp_readers_destroy(struct accounts *accounts, struct readers *readers);

static inline uint64_t reader_lease(const struct mid_reader *reader)
{
    /* Sequentially consistent for the sake of claim_slot() in agent.c. */
    return atomic_load_explicit(&reader->lease, memory_order_seq_cst);
}

/* Under the mutex. How long, at least, the reader's present section has been open. */
uint64_t midp_reader_observe(struct mid_reader *reader, uint64_t now_ns);

/* Signal-safe. */
mid_grace midp_grace_start(struct readers *readers);
bool midp_grace_poll(struct readers *readers, mid_grace grace);

#endif

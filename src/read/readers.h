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

#include "base/calls.h"
#include "base/cancel.h"
#include "base/role.h"

#include <ck_epoch.h>

#define LEASE_FREE UINT64_C(0)
#define LEASE_WITHOUT_AGENT UINT64_C(1)

struct view;

struct mid_reader {
    struct header header;
    _Atomic uint64_t lease; /* LEASE_*, or the section's mid_agent */
    struct view *view;
    struct role thread; /* the one that opened the section */
    struct cancellation cancellation;
    uint64_t misses; /* of the open section; its end adds them to the registry's */
    ck_epoch_record_t record;
};

struct readers {
    struct mid_reader *pool;
    uint32_t count;
    ck_epoch_t epoch;
    _Alignas(CACHE_LINE) atomic_bool ticking; /* a try-lock on `ticker` */
    _Atomic uint64_t wide_epoch;              /* a recent epoch, without ck's 32-bit wrap */
    ck_epoch_record_t ticker;
};

/* The pool stays the caller's to free. */
void midp_readers_init(struct view *view, struct mid_reader *pool, uint32_t count);

/* In the child of a fork. Ends the sections of the threads that are gone. */
void midp_readers_recover(struct readers *readers);

static inline size_t reader_pool_size(uint32_t count)
{
    return count * sizeof(struct mid_reader);
}

static inline uint64_t reader_lease(const struct mid_reader *reader)
{
    /* Sequentially consistent for the sake of slot_is_free() in reclaim/attach.c. */
    return atomic_load_explicit(&reader->lease, memory_order_seq_cst);
}

/* Whether a section is open: of that agent, or of anyone for MID_NO_AGENT. */
bool midp_readers_any_open(const struct readers *readers, mid_agent agent);

/* The number of ticks so far. */
uint64_t midp_grace_epoch(struct readers *readers);

/* Whether the reader's section began before the last tick, and so holds up the next. */
bool midp_grace_is_held_up_by(struct readers *readers, struct mid_reader *reader);

mid_grace midp_grace_start(struct readers *readers);
bool midp_grace_poll(struct readers *readers, mid_grace grace);

/* Whether midp_grace_start() can have returned this value. */
bool midp_grace_was_started(struct readers *readers, mid_grace grace);

#endif

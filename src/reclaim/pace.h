/*
 * Keeps the threads that register from outrunning the collector. Once they are well ahead of it,
 * each does a share of its work. What they cannot do for it, they slow down for: callbacks, and the
 * wait for readers. No call waits for either to end.
 */
#ifndef MIDP_PACE_H
#define MIDP_PACE_H

#include "reclaim/collector.h"

/* Whether one kind of backlog is moving. */
struct gauge {
    uint64_t progress;
    uint64_t since_ns; /* of that progress; 0 while the backlog is small */
};

struct pace {
    struct collector *collector;
    uint64_t paced_at; /* the runtime's registered_weight after the last call */
    struct gauge unswept, unsettled, unnoticed;
    uint64_t joined_bytes; /* all that had joined those backlogs at the last call */
    uint64_t blame;        /* the weight that may yet be slowed for it */
    uint64_t slowed_calls;
};

/* After a registration. Returns how long its thread should sleep, once it has unlocked. */
uint64_t midp_keep_pace(struct pace *pace);

#endif

/*
 * From an unload to the free: who is told, and what may keep a block. Everything in this folder
 * needs the mutex unless it says otherwise. Calls run down this list:
 *
 *   reclaim.c             joining the parts, and emptying them at the end
 *   threads.c, attach.c   the collector's threads; agents coming and going
 *   pace.c                what registering threads owe the collector
 *   collector.c           grace periods, and the collector's sleep
 *   callbacks.c, pins.c   notices and announcements; pins
 *   holds.c               the fate of an announced block
 */
#ifndef MIDP_RECLAIM_H
#define MIDP_RECLAIM_H

#include "reclaim/pace.h"
#include "reclaim/threads.h"

struct reclaim {
    struct agents agents;
    struct holds holds;
    struct callbacks callbacks;
    struct collector collector;
    struct pace pace;
    struct threads threads;
};

/* These three are called without the mutex. After a start that fails, only destroy is left. */
mid_status midp_reclaim_start(struct reclaim *reclaim, struct runtime *runtime,
                              mid_registry *registry, const mid_registry_options *options);

/* Stops the threads and frees every class, loader and block, unless the registry is in use. */
mid_status midp_reclaim_shut_down(struct reclaim *reclaim);

void midp_reclaim_destroy(struct reclaim *reclaim);

/* In the child of a fork, with the mutex. It starts no thread. */
void midp_reclaim_recover(struct reclaim *reclaim);

#endif

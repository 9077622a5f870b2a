/*
 * The sampled objects that are still reachable, each with the stack that made it. They outlast the
 * flush that releases the agent's holds, so their IDs are pinned just before that.
 *
 * Any thread may add. The other calls are for one thread at a time.
 */
#ifndef AGENT_LIVE_OBJECTS_H
#define AGENT_LIVE_OBJECTS_H

#include "sampling/sample.h"

#include <stdatomic.h>

struct live_objects {
    size_t byte_limit;
    _Atomic size_t bytes;
    struct live_object *_Atomic added;
    struct live_object *kept;
    uint64_t offers_before_ns; /* a younger object has not been through a collection */
};

/* In the section that captured the IDs. Takes the sample's object, unless there is no room. */
bool live_objects_add(struct live_objects *live, const struct sample *sample);

/* Forgets those that have been collected, and unpins their IDs. */
void live_objects_sweep(struct live_objects *live, JNIEnv *jni, mid_registry *registry,
                        mid_agent agent);

/* Between the synchronize of a flush and the release of its ticket. */
mid_status live_objects_pin(struct live_objects *live, mid_registry *registry, mid_agent agent);

mid_status live_objects_offer(const struct live_objects *live, uint64_t before_ns,
                              sample_consumer *consume, void *context);

/* The pins go with the registry. */
void live_objects_destroy(struct live_objects *live, JNIEnv *jni);

#endif

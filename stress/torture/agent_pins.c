/* IDs that outlive flushes, as in a live-heap profile. The detach drops the last ones. */
#include "agent.h"

static void unpin(const struct visit *visit, mid_id id)
{
    expect("mid_unpin", IN_LIBRARY(mid_unpin(world.registry, visit->agent, id)), MID_OK);
}

void pins_add(struct visit *visit, struct sample sample, enum promise promise)
{
    mid_status status = IN_LIBRARY(mid_pin(world.registry, visit->agent, sample.id));
    if ((status == MID_E_STALE && promise == NO_PROMISE) || !expect("mid_pin", status, MID_OK))
        return;
    if (one_in(visit->random, 2)) {
        expect("a second mid_pin", mid_pin(world.registry, visit->agent, sample.id), MID_OK);
        unpin(visit, sample.id);
    }

    struct batch *pinned = &visit->pinned;
    if (pinned->count < BATCH_SIZE) {
        batch_add(pinned, sample.id, sample.key);
        return;
    }
    uint32_t replaced = random_below(visit->random, BATCH_SIZE);
    unpin(visit, pinned->ids[replaced]);
    pinned->ids[replaced] = sample.id;
    pinned->keys[replaced] = sample.key;
}

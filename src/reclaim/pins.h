/* Counted pins on single IDs. */
#ifndef MIDP_PINS_H
#define MIDP_PINS_H

#include "reclaim/holds.h"

/* One agent's pins on one block. */
struct pin_set {
    struct block *block;
    struct agent *agent;
    struct pin_set *next_of_block;
    struct cds_list_head agent_link;
    uint64_t total;
    uint32_t counts[]; /* by offset */
};

/* mid_pin() and mid_unpin(). */
mid_status midp_pin(struct holds *holds, struct agent *agent, mid_id id);
mid_status midp_unpin(struct holds *holds, struct agent *agent, mid_id id);

/* Works in slices. */
void midp_drop_pins(struct holds *holds, struct agent *agent);

#endif

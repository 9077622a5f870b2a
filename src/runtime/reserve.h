/* Keeping the nursery stocked with spare blocks and classes, and with an arena that has room. */
#ifndef MIDP_RESERVE_H
#define MIDP_RESERVE_H

#include "runtime/runtime.h"

/* Spare classes come on top of `max_blocks`, so that they take no registered class's place. */
uint32_t midp_reserve_most_classes(uint32_t max_blocks);

/* mid_registry_reserve(). Works in slices. */
mid_status midp_reserve_raise(struct runtime *runtime, uint32_t methods, size_t bytes);

/* MID_E_PENDING if the budget ran out. After another failure, the next call tries again. */
mid_status midp_reserve_refill(struct runtime *runtime, struct budget *budget);

/* Whether a refill has anything to do, and can hope to. */
bool midp_reserve_is_short(const struct runtime *runtime);

/* Once no class is left. */
void midp_reserve_destroy(struct runtime *runtime);

#endif

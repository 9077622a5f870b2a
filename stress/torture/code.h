/* The code that threads are "running", from which stacks are made up. Signal-safe. */
#ifndef STRESS_CODE_H
#define STRESS_CODE_H

#include "oracle.h"

/* Each runtime thread fills this many places. */
#define CODE_PLACES 64

struct frame {
    mid_id id;
    mid_handle handle; /* never dereferenced unless the library finds it live */
    method_key key;
};

/* While no other thread runs. */
void code_reset(void);

/* The block stays in its place until another takes it, so samples race with its unload. */
void code_publish(unsigned place, const struct block_record *block);
void code_bury(const struct block_record *block);

/* A method that is most likely live, or one that was unloaded lately. False if it found none. */
bool code_pick_running(struct random *random, struct frame *frame);
bool code_pick_buried(struct random *random, struct frame *frame);

/* Fills the batch with both kinds. */
void code_pick_batch(struct random *random, struct batch *batch);

#endif

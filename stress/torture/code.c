#include "code.h"

#define GRAVES 2048

/* Serial numbers of blocks. */
static fact running[MAX_THREADS * CODE_PLACES];
static fact buried[GRAVES];
static fact burials;

void code_reset(void)
{
    memset(running, 0, sizeof running);
    memset(buried, 0, sizeof buried);
}

void code_publish(unsigned place, const struct block_record *block)
{
    note(&running[place], recall(&block->serial));
}

void code_bury(const struct block_record *block)
{
    uint64_t grave = atomic_fetch_add_explicit(&burials, 1, memory_order_relaxed) % GRAVES;
    note(&buried[grave], recall(&block->serial));
}

static bool pick_method(uint64_t serial, struct random *random, struct frame *frame)
{
    const struct block_record *block = ledger_block(key_of(serial, 0));
    unsigned offset = random_below(random, (uint32_t)recall(&block->count));
    frame->key = key_of(serial, offset);
    frame->id = recall(&block->first_id) + offset;
    frame->handle = recall(&block->methods[offset].handle);
    return serial != 0 && ledger_has(frame->key);
}

bool code_pick_running(struct random *random, struct frame *frame)
{
    uint32_t place = random_below(random, options.threads * CODE_PLACES);
    return pick_method(recall(&running[place]), random, frame);
}

bool code_pick_buried(struct random *random, struct frame *frame)
{
    return pick_method(recall(&buried[random_below(random, GRAVES)]), random, frame);
}

void code_pick_batch(struct random *random, struct batch *batch)
{
    /* Some batches are all live, since the library has a path of its own for those. */
    unsigned size = one_in(random, 4) ? 1 + random_below(random, BATCH_SIZE) : BATCH_SIZE;
    unsigned running_count = size - random_below(random, 3) * size / 4;
    batch->count = 0;
    for (unsigned i = 0; i < size; i++) {
        struct frame frame;
        if (i < running_count ? code_pick_running(random, &frame)
                              : code_pick_buried(random, &frame))
            batch_add(batch, frame.id, frame.key);
    }
}

/*
 * The table of samples. It uses the registry only through the public calls. Its invariants:
 *
 * 1. A sample is added inside a section, and its IDs are marked in that section or an enclosing
 *    one. A block is announced only after the sections that marked it have ended. So when a ticket
 *    is taken, every sample of a block that the ticket covers is in a trie already.
 * 2. The ticket is taken before the tries are swapped. So those samples are all in the spare trie.
 * 3. A sampler reads `active` inside its section, and the flusher waits for the open sections
 *    after the swap. So nothing adds to the spare trie while it is drained and cleared.
 * 4. The ticket is released only once the spare trie is empty, and its kept stacks are pinned.
 * 5. One thread at a time has the turn to flush. It alone changes the fields below `turn`.
 */
#ifndef MIDP_SAMPLES_TABLE_H
#define MIDP_SAMPLES_TABLE_H

#include "base/turn.h"
#include "samples/kept.h"
#include "samples/trie.h"

struct mid_samples {
    mid_registry *registry;
    mid_agent agent;
    atomic_uint active; /* the trie that is added to; the other is the spare */
    _Atomic uint64_t added, lost;
    struct tally lost_to_room, lost_to_readers; /* since the last flush */

    struct turn turn;
    bool spare_is_full; /* swapped out, and not yet drained */
    mid_ticket ticket;  /* from just before that swap */
    struct kept_stacks kept;

    struct trie tries[2];
    struct slots slots;
};

#endif

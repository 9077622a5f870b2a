/*
 * The distinct stacks between two flushes, which signal handlers on any number of threads add to.
 * It branches on the stacks' hashes, so it grows without moving a node or making a thread wait.
 */
#ifndef MIDP_SAMPLES_TRIE_H
#define MIDP_SAMPLES_TRIE_H

#include "base/tally.h"
#include "samples/chunks.h"
#include "samples/stack.h"

#define ROOT_BITS 12
#define CHILD_BITS 2

/* A link is 0, or the offset of a node. */
typedef _Atomic uint32_t trie_link;

/* A node's stack follows it in memory. */
struct node {
    struct tally tally;
    trie_link children[1 << CHILD_BITS];
};

struct trie {
    trie_link roots[1 << ROOT_BITS];
    struct chunks chunks;
};

static inline struct stack *node_stack(const struct node *node)
{
    return (struct stack *)(node + 1);
}

/* `trie` is zeroed. */
void midp_trie_init(struct trie *trie, uint64_t byte_limit);

/*
 * Signal-safe. The sample's node, or NULL if there is no room for it. The IDs of a new node are
 * marked in `section` before another thread can find the node.
 */
struct node *midp_trie_intern(struct trie *trie, const mid_section *section,
                              const mid_sample *sample);

/* Other threads may add meanwhile. Stops at the first status that is not MID_OK, and gives it. */
typedef mid_status node_visitor(void *context, struct node *node);
mid_status midp_trie_visit(const struct trie *trie, node_visitor *visit, void *context);

/* While no other thread uses it. */
void midp_trie_clear(struct trie *trie);

static inline size_t trie_bytes(const struct trie *trie)
{
    return chunks_used(&trie->chunks) - trie->chunks.start;
}

#endif

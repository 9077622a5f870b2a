#include "samples/trie.h"

#include "base/hot.h"

#define FIRST_OFFSET 8
#define IDS_AT_ONCE 32

_Static_assert(sizeof(struct node) + sizeof(struct stack) + MID_MAX_LABEL_BYTES + 24 +
                       MID_MAX_SAMPLE_DEPTH *
                           (sizeof(mid_id) + sizeof(int32_t) + sizeof(uint8_t)) <=
                   CHUNK_BYTES,
               "any node fits a chunk");

void midp_trie_init(struct trie *trie, uint64_t byte_limit)
{
    midp_chunks_init(&trie->chunks, FIRST_OFFSET, byte_limit);
}

static struct node *follow(const struct trie *trie, const trie_link *link)
{
    /* Pairs with link_node(), so that the node is seen whole. */
    const uint32_t offset = atomic_load_explicit(link, memory_order_acquire);
    return offset ? chunks_at(&trie->chunks, offset) : NULL;
}

static bool link_node(trie_link *link, uint32_t offset)
{
    uint32_t none = 0;
    return atomic_compare_exchange_strong_explicit(link, &none, offset, memory_order_release,
                                                   memory_order_relaxed);
}

/* The sample's node; or NULL, and the empty link where it belongs. */
static IN_SAMPLING struct node *search(struct trie *trie, const struct stack *header,
                                       const mid_sample *sample, trie_link **link)
{
    *link = &trie->roots[header->hash >> (64 - ROOT_BITS)];
    for (uint64_t turns = header->hash << ROOT_BITS;; turns <<= CHILD_BITS) {
        struct node *node = follow(trie, *link);
        if (!node || midp_stack_matches(node_stack(node), header, sample))
            return node;
        *link = &node->children[turns >> (64 - CHILD_BITS)];
    }
}

/* On a copy, since a mark zeroes an ID that is not live, and that one may well be held. */
static void mark(const mid_section *section, const mid_sample *sample)
{
    mid_id copy[IDS_AT_ONCE];
    for (size_t done = 0, count; done < sample->depth; done += count) {
        count = sample->depth - done < IDS_AT_ONCE ? sample->depth - done : IDS_AT_ONCE;
        memcpy(copy, sample->ids + done, count * sizeof *copy);
        mid_mark(section, copy, count);
        size_t misses = 0;
        for (size_t i = 0; i < count; i++)
            misses += !copy[i];
        if (misses > 0)
            mid_retract_misses(section, misses);
    }
}

static uint32_t append(struct trie *trie, const struct stack *header, const mid_sample *sample)
{
    const uint32_t offset =
        midp_chunks_take(&trie->chunks, sizeof(struct node) + stack_size(header));
    if (offset) {
        struct node *node = memset(chunks_at(&trie->chunks, offset), 0, sizeof *node);
        midp_stack_pack(header, sample, node_stack(node));
    }
    return offset;
}

/* The loser of a race to add one stack leaves its node behind, unlinked. */
IN_SAMPLING struct node *midp_trie_intern(struct trie *trie, const mid_section *section,
                                          const mid_sample *sample)
{
    struct stack header;
    midp_stack_describe(sample, &header);
    trie_link *link;
    struct node *found = search(trie, &header, sample, &link);
    const uint32_t added = found ? 0 : append(trie, &header, sample);
    if (!added)
        return found;
    mark(section, sample);
    while (!link_node(link, added)) {
        if ((found = search(trie, &header, sample, &link)))
            return found;
    }
    return chunks_at(&trie->chunks, added);
}

static mid_status visit_links(const struct trie *trie, const trie_link *links, size_t count,
                              node_visitor *visit, void *context)
{
    mid_status status = MID_OK;
    for (size_t i = 0; i < count && status == MID_OK; i++) {
        struct node *node = follow(trie, &links[i]);
        if (node && i + 1 < count)
            __builtin_prefetch(follow(trie, &links[i + 1]));
        if (node && (status = visit(context, node)) == MID_OK)
            status = visit_links(trie, node->children, 1 << CHILD_BITS, visit, context);
    }
    return status;
}

mid_status midp_trie_visit(const struct trie *trie, node_visitor *visit, void *context)
{
    return trie_bytes(trie) ? visit_links(trie, trie->roots, 1 << ROOT_BITS, visit, context)
                            : MID_OK;
}

void midp_trie_clear(struct trie *trie)
{
    if (trie_bytes(trie))
        memset((void *)trie->roots, 0, sizeof trie->roots);
    midp_chunks_reset(&trie->chunks);
}

/*
 * A queue that any thread joins with one exchange, and that one thread at a time takes from. A node
 * becomes the last first, and is then linked from the one before. Between the two it blocks.
 */
#ifndef MIDP_EMBED_WFCQUEUE_H
#define MIDP_EMBED_WFCQUEUE_H

#include "compiler.h"

#include <stdatomic.h>

struct cds_wfcq_node {
    struct cds_wfcq_node *_Atomic next;
};

struct __cds_wfcq_head {
    struct cds_wfcq_node before_first;
};

struct cds_wfcq_tail {
    struct cds_wfcq_node *_Atomic last; /* `before_first` when it is empty */
};

#define CDS_WFCQ_WOULDBLOCK ((struct cds_wfcq_node *)1)

static inline void cds_wfcq_node_init(struct cds_wfcq_node *node)
{
    atomic_store_explicit(&node->next, NULL, memory_order_relaxed);
}

static inline void __cds_wfcq_init(struct __cds_wfcq_head *head, struct cds_wfcq_tail *tail)
{
    cds_wfcq_node_init(&head->before_first);
    atomic_store_explicit(&tail->last, &head->before_first, memory_order_relaxed);
}

static inline void cds_wfcq_enqueue(struct __cds_wfcq_head *head, struct cds_wfcq_tail *tail,
                                    struct cds_wfcq_node *node)
{
    (void)head;
    /* Pairs with the next exchange, whose link must come after this node's NULL. */
    struct cds_wfcq_node *before =
        atomic_exchange_explicit(&tail->last, node, memory_order_seq_cst);
    atomic_store_explicit(&before->next, node, memory_order_release);
}

static inline struct cds_wfcq_node *__cds_wfcq_dequeue_nonblocking(struct __cds_wfcq_head *head,
                                                                   struct cds_wfcq_tail *tail)
{
    struct cds_wfcq_node *const start = &head->before_first;
    /* Both acquires pair with the link in cds_wfcq_enqueue(). */
    struct cds_wfcq_node *first = atomic_load_explicit(&start->next, memory_order_acquire);
    if (!first)
        return atomic_load_explicit(&tail->last, memory_order_seq_cst) == start
                   ? NULL
                   : CDS_WFCQ_WOULDBLOCK;
    struct cds_wfcq_node *second = atomic_load_explicit(&first->next, memory_order_acquire);
    /* Before the queue is made empty, since the next to join then writes here. */
    atomic_store_explicit(&start->next, second, memory_order_relaxed);
    struct cds_wfcq_node *last = first;
    if (second || atomic_compare_exchange_strong_explicit(
                      &tail->last, &last, start, memory_order_seq_cst, memory_order_seq_cst))
        return first;
    /* Another has yet to link itself from this one, which must stay until then. */
    atomic_store_explicit(&start->next, first, memory_order_relaxed);
    return CDS_WFCQ_WOULDBLOCK;
}

#endif

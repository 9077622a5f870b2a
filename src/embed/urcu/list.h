/* Rings of links. A list's head is one of them, and belongs to no element. */
#ifndef MIDP_EMBED_LIST_H
#define MIDP_EMBED_LIST_H

#include "compiler.h"

#include <stdbool.h>

struct cds_list_head {
    struct cds_list_head *next, *prev;
};

static inline void ring_join(struct cds_list_head *left, struct cds_list_head *right)
{
    left->next = right;
    right->prev = left;
}

/* clang-format off */
#define CDS_LIST_HEAD_INIT(head) {&(head), &(head)}
/* clang-format on */
#define CDS_INIT_LIST_HEAD(head) ring_join(head, head)

static inline bool cds_list_empty(const struct cds_list_head *head)
{
    return head->next == head;
}

static inline void cds_list_add(struct cds_list_head *link, struct cds_list_head *after)
{
    ring_join(link, after->next);
    ring_join(after, link);
}

static inline void cds_list_add_tail(struct cds_list_head *link, struct cds_list_head *head)
{
    cds_list_add(link, head->prev);
}

static inline void cds_list_del(struct cds_list_head *link)
{
    ring_join(link->prev, link->next);
}

static inline void cds_list_del_init(struct cds_list_head *link)
{
    cds_list_del(link);
    ring_join(link, link);
}

static inline void cds_list_move(struct cds_list_head *link, struct cds_list_head *after)
{
    cds_list_del(link);
    cds_list_add(link, after);
}

/* Leaves `from` itself as it was. */
static inline void cds_list_splice(struct cds_list_head *from, struct cds_list_head *after)
{
    if (cds_list_empty(from))
        return;
    ring_join(from->prev, after->next);
    ring_join(after, from->next);
}

#define cds_list_entry caa_container_of
#define cds_list_first_entry(head, type, member) cds_list_entry((head)->next, type, member)

#define RING_AFTER(link, like, member) cds_list_first_entry(link, __typeof__(*(like)), member)

#define cds_list_for_each_entry(each, head, member)                                                \
    for ((each) = RING_AFTER(head, each, member); &(each)->member != (head);                       \
         (each) = RING_AFTER(&(each)->member, each, member))

#define cds_list_for_each_entry_safe(each, later, head, member)                                    \
    for ((each) = RING_AFTER(head, each, member);                                                  \
         &(each)->member != (head) && ((later) = RING_AFTER(&(each)->member, each, member), true); \
         (each) = (later))

#endif

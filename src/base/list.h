/* Doubly linked lists: liburcu's, which are all in its header. */
#ifndef MIDP_LIST_H
#define MIDP_LIST_H

#include <urcu/compiler.h>
#include <urcu/list.h>

/* Moves all of `from` to the end of `to`. */
static inline void list_append_all(struct cds_list_head *from, struct cds_list_head *to)
{
    cds_list_splice(from, to->prev);
    CDS_INIT_LIST_HEAD(from);
}

static inline void list_move_to_end(struct cds_list_head *link, struct cds_list_head *to)
{
    cds_list_del(link);
    cds_list_add_tail(link, to);
}

#endif

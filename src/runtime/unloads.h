/* Unloading: the constant-time part, on the runtime's thread. sweep.c finishes it. */
#ifndef MIDP_UNLOADS_H
#define MIDP_UNLOADS_H

#include "base/doorbell.h"
#include "read/view.h"

struct unloads {
    struct view *view;
    struct doorbell *doorbell;
    struct __cds_wfcq_head head;
    _Alignas(CACHE_LINE) struct cds_wfcq_tail tail;
};

void midp_unloads_init(struct unloads *unloads, struct view *view, struct doorbell *doorbell);

/* mid_class_unload() and mid_loader_unload(). Signal-safe and wait-free. */
mid_status midp_unload_class(struct unloads *unloads, mid_class value);
mid_status midp_unload_loader(struct unloads *unloads, mid_loader value);

/* In the child of a fork: empties the queue and lowers all warnings; and puts one unload back. */
void midp_unloads_forget(struct unloads *unloads);
void midp_unloads_restore(struct unloads *unloads, struct unloadable *unloadable);

/* Ends the life of a class or loader. False if it had ended already. */
bool midp_unload_claim(struct unloadable *unloadable, uint64_t value);

/*
 * One caller at a time. The oldest unload not yet taken, whose warning is still up; or NULL, with
 * *blocked if that is because one is half-way through joining the queue.
 */
struct unloadable *midp_unloads_take(struct unloads *unloads, bool *blocked);

#endif

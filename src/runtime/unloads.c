#include "runtime/unloads.h"

#include "base/cancel.h"

void midp_unloads_init(struct unloads *unloads, struct view *view, struct doorbell *doorbell)
{
    unloads->view = view;
    unloads->doorbell = doorbell;
    __cds_wfcq_init(&unloads->head, &unloads->tail);
}

void midp_unloads_forget(struct unloads *unloads)
{
    unloads->view->warnings = (struct warnings){.total = 0};
    __cds_wfcq_init(&unloads->head, &unloads->tail);
}

void midp_unloads_restore(struct unloads *unloads, struct unloadable *unloadable)
{
    warning_raise(&unloads->view->warnings, unloadable->value);
    cds_wfcq_node_init(&unloadable->unload_link);
    cds_wfcq_enqueue(&unloads->head, &unloads->tail, &unloadable->unload_link);
}

bool midp_unload_claim(struct unloadable *unloadable, uint64_t value)
{
    return atomic_compare_exchange_strong_explicit(&unloadable->live_value, &value, 0,
                                                   memory_order_seq_cst, memory_order_seq_cst);
}

static mid_status unload(struct unloads *unloads, struct unloadable *unloadable, uint64_t value)
{
    DEFER_ASYNCHRONOUS_CANCELLATION;
    /* Before the claim: whoever loses it returns at once, and relies on readers being warned. */
    warning_raise(&unloads->view->warnings, value);
    if (!midp_unload_claim(unloadable, value)) {
        warning_lower(&unloads->view->warnings, value);
        return MID_E_UNLOADED;
    }
    cds_wfcq_enqueue(&unloads->head, &unloads->tail, &unloadable->unload_link);
    midp_doorbell_ring(unloads->doorbell);
    return MID_OK;
}

mid_status midp_unload_class(struct unloads *unloads, mid_class value)
{
    struct class_view *klass;
    mid_status status = midp_find_class(unloads->view, value, &klass);
    return status == MID_OK ? unload(unloads, &klass->base, value) : status;
}

mid_status midp_unload_loader(struct unloads *unloads, mid_loader value)
{
    struct unloadable *loader;
    mid_status status = midp_find_loader(unloads->view, value, &loader);
    return status == MID_OK ? unload(unloads, loader, value) : status;
}

struct unloadable *midp_unloads_take(struct unloads *unloads, bool *blocked)
{
    struct cds_wfcq_node *node = __cds_wfcq_dequeue_nonblocking(&unloads->head, &unloads->tail);
    /* A half-queued unload keeps its warning up, so the collector comes back for it. */
    *blocked = node == CDS_WFCQ_WOULDBLOCK;
    if (!node || *blocked)
        return NULL;
    return caa_container_of(node, struct unloadable, unload_link);
}

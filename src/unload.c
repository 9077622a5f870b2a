/* Unloading: a constant-time part on the runtime's thread, and the sweep that finishes it. */
#include "registry.h"

static bool claim(struct unloadable *unloadable, uint64_t value)
{
    return atomic_compare_exchange_strong_explicit(&unloadable->live_value, &value, 0,
                                                   memory_order_seq_cst, memory_order_seq_cst);
}

static mid_status unload(mid_registry *registry, struct unloadable *unloadable, uint64_t value)
{
    /* Before the claim: whoever loses it returns at once, and relies on readers being warned. */
    atomic_fetch_add_explicit(&registry->unswept_unloads, 1, memory_order_seq_cst);
    if (!claim(unloadable, value)) {
        atomic_fetch_sub_explicit(&registry->unswept_unloads, 1, memory_order_seq_cst);
        return MID_E_UNLOADED;
    }
    cds_wfcq_enqueue(&registry->unloads_head, &registry->unloads_tail, &unloadable->unload_link);
    midp_collector_wake(registry);
    return MID_OK;
}

mid_status mid_class_unload(mid_registry *registry, mid_class klass)
{
    struct klass *record;
    mid_status status = registry ? midp_class_find(registry, klass, &record) : MID_E_ARGUMENT;
    return status == MID_OK ? unload(registry, &record->base, klass) : status;
}

mid_status mid_loader_unload(mid_registry *registry, mid_loader loader)
{
    struct loader *record;
    mid_status status = registry ? midp_loader_find(registry, loader, &record) : MID_E_ARGUMENT;
    return status == MID_OK ? unload(registry, &record->base, loader) : status;
}

static void sweep_class(mid_registry *registry, struct klass *klass)
{
    struct block *block, *next;
    cds_list_for_each_entry_safe (block, next, &klass->blocks, link)
        midp_block_clear(registry, block);
    klass->swept = true;
    cds_list_del(&klass->link);
    cds_list_add_tail(&klass->link, &registry->incoming.cleared_classes);
    registry->stats.live_classes--;
    registry->stats.unloaded_classes++;
    ACCOUNT_STEP(&registry->accounts, class_unload, MID_EVENT_CLASS_UNLOAD, klass->base.value,
                 klass, class_bytes(klass));
}

static void sweep_loader(mid_registry *registry, struct loader *loader)
{
    struct klass *klass, *next;
    cds_list_for_each_entry_safe (klass, next, &loader->classes, link) {
        /* A class that its own unload has claimed comes through the queue, still counted. */
        if (claim(&klass->base, klass->base.value))
            sweep_class(registry, klass);
    }
    registry->stats.live_loaders--;
    midp_loader_put(registry, loader);
}

void midp_sweep(mid_registry *registry)
{
    uint64_t swept = 0;
    for (;; swept++) {
        struct cds_wfcq_node *node =
            __cds_wfcq_dequeue_nonblocking(&registry->unloads_head, &registry->unloads_tail);
        /* An enqueue that is half done stays counted, so the collector comes back for it. */
        if (!node || node == CDS_WFCQ_WOULDBLOCK)
            break;
        struct unloadable *unloadable = caa_container_of(node, struct unloadable, unload_link);
        if (value_low(unloadable->value) == VALUE_LOW_CLASS)
            sweep_class(registry, (struct klass *)unloadable);
        else
            sweep_loader(registry, (struct loader *)unloadable);
    }
    if (swept > 0)
        atomic_fetch_sub_explicit(&registry->unswept_unloads, swept, memory_order_seq_cst);
}

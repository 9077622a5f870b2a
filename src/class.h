/* Classes and loaders. Fields are written under the mutex, except `live_value`. */
#ifndef MIDP_CLASS_H
#define MIDP_CLASS_H

#include "table.h"

#include <urcu/list.h>
#include <urcu/wfcqueue.h>

/* What an unload touches. */
struct unloadable {
    struct table_slot slot;
    _Atomic uint64_t live_value; /* `value` until the unload, then 0 */
    uint64_t value;
    /* One, until it is swept (a loader) or noticed (a class), and one for each class or block. */
    uint32_t references;
    uint32_t names_size;
    char *names; /* one allocation, or NULL */
    struct cds_wfcq_node unload_link;
};

struct loader {
    struct unloadable base;
    struct cds_list_head classes; /* those not yet swept */
};

struct klass {
    struct unloadable base;
    struct loader *_Atomic loader; /* atomic, because a stale unload may read it */
    const char *source_file;       /* in base.names */
    void *cookie;
    bool swept;
    struct cds_list_head blocks; /* the live ones */
    struct cds_list_head link;   /* in its loader, then with the collector */
};

static inline bool unloadable_is_live(const struct unloadable *unloadable)
{
    return atomic_load_explicit(&unloadable->live_value, memory_order_seq_cst) != 0;
}

static inline const char *unloadable_name(const struct unloadable *unloadable)
{
    return unloadable->names ? unloadable->names : "";
}

static inline struct loader *class_loader(const struct klass *klass)
{
    return atomic_load_explicit(&klass->loader, memory_order_acquire);
}

static inline mid_loader class_loader_value(const struct klass *klass)
{
    const struct loader *loader = class_loader(klass);
    return loader ? loader->base.value : MID_NO_LOADER;
}

/* False as soon as an unload's CAS is done, before any sweep. */
static inline bool class_is_live(const struct klass *klass)
{
    const struct loader *loader = class_loader(klass);
    return unloadable_is_live(&klass->base) && (!loader || unloadable_is_live(&loader->base));
}

static inline size_t class_bytes(const struct klass *klass)
{
    return sizeof *klass + klass->base.names_size;
}

/* Signal-safe. The record, if the value is live; else MID_E_UNLOADED or MID_E_INVALID. */
mid_status midp_class_find(const mid_registry *registry, mid_class value, struct klass **klass);
mid_status midp_loader_find(const mid_registry *registry, mid_loader value, struct loader **loader);

/* Under the mutex. Drop one reference; the last one frees the names and recycles the record. */
void midp_class_put(mid_registry *registry, struct klass *klass);
void midp_loader_put(mid_registry *registry, struct loader *loader);

#endif

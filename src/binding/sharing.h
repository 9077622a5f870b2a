/* What a binding does to be the only one of its kind in the process. */
#ifndef MIDP_BINDING_SHARING_H
#define MIDP_BINDING_SHARING_H

#include "base/maker.h"

struct sharing {
    const char *name; /* never changes: other versions look for it */
    mid_status (*connect)(void *context, mid_registry *registry, void **binding);
    mid_disconnect_callback *disconnect;
    void *context;
};

static inline mid_status create_and_publish(const struct sharing *sharing, mid_registry **registry,
                                            void **binding)
{
    const mid_registry_options options = {.size = sizeof options,
                                          .flags = MID_RECLAIM | MID_TAGGED_IDS};
    mid_publication publication = {sizeof publication, sharing->name, NULL, sharing->disconnect};
    mid_registry *created;
    mid_status status = mid_registry_create(&options, &created);
    if (status == MID_OK)
        status = sharing->connect(sharing->context, created, &publication.binding);
    if (status == MID_OK) {
        atomic_store_explicit(&header_of(publication.binding)->is_published, true,
                              memory_order_relaxed);
        status = mid_registry_publish(created, &publication);
    }
    if (status == MID_OK) {
        *registry = created;
        *binding = publication.binding;
        return MID_OK;
    }
    if (publication.binding)
        sharing->disconnect(publication.binding, UINT32_MAX);
    mid_registry_destroy(created);
    return status;
}

/* No lock is held while a binding connects. Of two that race, the loser disconnects and joins. */
static inline mid_status share_binding(const struct sharing *sharing, mid_registry **registry,
                                       void **binding)
{
    mid_status status;
    do {
        status = mid_registry_acquire(sharing->name, registry, binding);
        if (status == MID_E_INVALID)
            status = create_and_publish(sharing, registry, binding);
    } while (status == MID_E_BUSY);
    return status;
}

#endif

/* A binding's life, and its counters. */
#include "base/sized.h"
#include "binding/sharing.h"
#include "native/library.h"

#include <stdlib.h>

#define RESERVED_ADDRESSES 1024
#define RESERVED_BYTES ((size_t)48 << 10) /* their words, and 256 paths of 160 bytes */

const struct native_calls midp_native_calls = {{MAKER_MAGIC, sizeof midp_native_calls},
                                               NATIVE_CALLS(DEFINE_CALL)};

/* The registry may be that of an older copy of the library. */
static mid_status check_sights_classes(mid_registry *registry)
{
    mid_section section;
    mid_read_begin(registry, MID_NO_AGENT, &section);
    const mid_status status = mid_class_sight(&section, NULL, NULL);
    mid_read_end(&section);
    return status == MID_E_UNSUPPORTED ? status : MID_OK;
}

static mid_status set_up(mid_native *native, mid_registry *registry)
{
    native->header.maker = &midp_native_calls.maker;
    native->registry = registry;
    midp_native_find_first_images(&native->first_images);
    mid_status status = check_sights_classes(registry);
    if (status == MID_OK)
        status = mid_registry_reserve(registry, RESERVED_ADDRESSES, RESERVED_BYTES);
    return status == MID_OK ? mid_loader_register(registry, "native", &native->loader) : status;
}

mid_status mid_native_connect(mid_registry *registry, mid_native **native)
{
    if (!native)
        return MID_E_ARGUMENT;
    *native = NULL;
    mid_status status = mid_registry_claim(registry);
    if (status != MID_OK)
        return status;
    mid_native *created = calloc(1, sizeof *created);
    status = created ? set_up(created, registry) : MID_E_NO_MEMORY;
    if (status == MID_OK) {
        *native = created;
    } else {
        free(created);
        mid_registry_unclaim(registry);
    }
    return status;
}

static mid_status disconnect(void *binding, uint32_t timeout_ms)
{
    (void)timeout_ms;
    mid_native *native = binding;
    /* This fails where the unclaim would. That comes last: the registry may then be destroyed. */
    mid_loader_info loader;
    const mid_status status =
        mid_loader_get_info(native->registry, native->loader, &loader, sizeof loader);
    if (status != MID_OK)
        return status;
    mid_loader_unload(native->registry, native->loader);
    mid_registry_unclaim(native->registry);
    free(native);
    return MID_OK;
}

mid_status mid_native_disconnect(mid_native *native)
{
    PASS_ON(native, mid_native_disconnect, native);
    if (!native)
        return MID_OK;
    return is_published(native) ? MID_E_BUSY : disconnect(native, 0);
}

static mid_status connect_shared(void *context, mid_registry *registry, void **binding)
{
    (void)context;
    mid_native *native;
    const mid_status status = mid_native_connect(registry, &native);
    *binding = native;
    return status;
}

mid_status mid_native_share(mid_registry **registry, mid_native **native)
{
    if (!registry || !native)
        return MID_E_ARGUMENT;
    const struct sharing sharing = {"methodid/native", connect_shared, disconnect, NULL};
    void *binding = NULL;
    *registry = NULL;
    const mid_status status = share_binding(&sharing, registry, &binding);
    *native = binding;
    return status;
}

mid_status mid_native_get_stats(const mid_native *native, mid_native_stats *stats,
                                size_t stats_size)
{
    PASS_ON(native, mid_native_get_stats, native, stats, stats_size);
    if (!native || !stats || !IS_SIZE_OF(mid_native_stats, stats_size))
        return MID_E_ARGUMENT;
    const mid_native_stats ours = {
        .kept_files = midp_native_kept_files(),
        .libraries = read_counter(&native->libraries),
        .libraries_without_build_id = read_counter(&native->libraries_without_build_id),
        .unreadable_libraries = read_counter(&native->unreadable_libraries),
        .frames_outside_libraries = read_counter(&native->frames_outside_libraries),
        .frames_without_room = read_counter(&native->frames_without_room),
    };
    sized_copy(stats, stats_size, &ours, sizeof ours);
    return MID_OK;
}

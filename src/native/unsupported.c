/* For a C library without _dl_find_object(), in place of the whole binding. */
#include <methodid/native.h>

#include <string.h>

mid_status mid_native_connect(mid_registry *registry, mid_native **native)
{
    if (native)
        *native = NULL;
    return registry && native ? MID_E_UNSUPPORTED : MID_E_ARGUMENT;
}

mid_status mid_native_share(mid_registry **registry, mid_native **native)
{
    if (!registry || !native)
        return MID_E_ARGUMENT;
    *registry = NULL;
    *native = NULL;
    return MID_E_UNSUPPORTED;
}

mid_status mid_native_disconnect(mid_native *native)
{
    return native ? MID_E_UNSUPPORTED : MID_OK;
}

mid_status mid_native_capture(mid_native *native, const mid_section *section,
                              void *const *addresses, size_t count, const void *ucontext,
                              mid_id *ids)
{
    (void)native, (void)section, (void)addresses, (void)ucontext;
    if (ids && count <= MID_MAX_BATCH)
        memset(ids, 0, count * sizeof *ids);
    return MID_E_UNSUPPORTED;
}

mid_status mid_native_refresh(mid_native *native)
{
    (void)native;
    return MID_E_UNSUPPORTED;
}

mid_status mid_native_locate(const mid_native *native, const mid_section *section, mid_id id,
                             mid_native_location *location, size_t location_size)
{
    (void)native, (void)section, (void)id, (void)location, (void)location_size;
    return MID_E_UNSUPPORTED;
}

mid_status mid_native_symbolize(mid_native *native, mid_id id, mid_native_visitor *visit,
                                void *context)
{
    (void)native, (void)id, (void)visit, (void)context;
    return MID_E_UNSUPPORTED;
}

mid_status mid_native_get_stats(const mid_native *native, mid_native_stats *stats,
                                size_t stats_size)
{
    (void)native, (void)stats, (void)stats_size;
    return MID_E_UNSUPPORTED;
}

/* The library on a CPU that it has no walker for. Connecting says so, and the host falls back. */
#include <methodid/hotspot.h>

mid_status mid_hotspot_connect(JavaVM *vm, mid_registry *registry,
                               const mid_hotspot_options *options, mid_hotspot **binding,
                               const char **reason)
{
    (void)vm, (void)registry, (void)options, (void)binding;
    if (reason)
        *reason = "the CPU is not x86-64";
    return MID_E_UNSUPPORTED;
}

mid_status mid_hotspot_share(JavaVM *vm, const mid_hotspot_options *options,
                             mid_registry **registry, mid_hotspot **binding, const char **reason)
{
    (void)registry;
    return mid_hotspot_connect(vm, NULL, options, binding, reason);
}

mid_status mid_hotspot_disconnect(mid_hotspot *binding, uint32_t timeout_ms)
{
    (void)binding, (void)timeout_ms;
    return MID_OK;
}

bool mid_hotspot_handle_fault(void *ucontext)
{
    (void)ucontext;
    return false;
}

/* There is no binding to pass to these. */

mid_status mid_hotspot_loader_of(mid_hotspot *binding, jobject class_loader, mid_loader *loader)
{
    (void)binding, (void)class_loader, (void)loader;
    return MID_E_ARGUMENT;
}

mid_status mid_hotspot_get_stats(const mid_hotspot *binding, mid_hotspot_stats *stats,
                                 size_t stats_size)
{
    (void)binding, (void)stats, (void)stats_size;
    return MID_E_ARGUMENT;
}

mid_status mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                              const void *ucontext, mid_hotspot_stack *stack)
{
    (void)binding, (void)section, (void)ucontext, (void)stack;
    return MID_E_ARGUMENT;
}

mid_status mid_hotspot_capture(mid_hotspot *binding, const mid_section *section,
                               const mid_frames *frames)
{
    (void)binding, (void)section, (void)frames;
    return MID_E_ARGUMENT;
}

mid_id mid_hotspot_id_of(mid_hotspot *binding, mid_registry *registry, mid_agent agent,
                         const void *method)
{
    (void)binding, (void)registry, (void)agent, (void)method;
    return 0;
}

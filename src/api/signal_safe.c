/* The signal-safe entry points that take a registry. Each passes on only its lock-free part. */
#include "api/registry.h"

#include "base/hot.h"
#include "base/sized.h"

static struct view *view_of(mid_registry *registry)
{
    return registry ? &registry->view : NULL;
}

IN_SAMPLING mid_status mid_read_begin(mid_registry *registry, mid_agent agent, mid_section *section)
{
    if (section)
        section->reader = NULL;
    PASS_ON(registry, mid_read_begin, registry, agent, section);
    return midp_read_begin(view_of(registry), agent, section);
}

IN_SAMPLING mid_status mid_read_check(const mid_registry *registry, const mid_section *section)
{
    PASS_ON(registry, mid_read_check, registry, section);
    const struct mid_reader *reader = reader_of(section);
    return registry && reader && !IS_FOREIGN(midp_calls, reader) && reader->view == &registry->view
               ? MID_OK
               : MID_E_ARGUMENT;
}

mid_status mid_resolve_copy(mid_registry *registry, mid_id id, char *buffer, size_t buffer_size,
                            mid_method_info *info, size_t info_size)
{
    PASS_ON(registry, mid_resolve_copy, registry, id, buffer, buffer_size, info, info_size);
    return midp_resolve_copy(view_of(registry), id, buffer, buffer_size, info, info_size);
}

mid_status mid_class_unload(mid_registry *registry, mid_class klass)
{
    PASS_ON(registry, mid_class_unload, registry, klass);
    return registry ? midp_unload_class(&registry->runtime.unloads, klass) : MID_E_ARGUMENT;
}

mid_status mid_loader_unload(mid_registry *registry, mid_loader loader)
{
    PASS_ON(registry, mid_loader_unload, registry, loader);
    return registry ? midp_unload_loader(&registry->runtime.unloads, loader) : MID_E_ARGUMENT;
}

mid_status mid_synchronize_start(mid_registry *registry, mid_grace *grace)
{
    PASS_ON(registry, mid_synchronize_start, registry, grace);
    mid_status status = grace ? midp_check_process(registry) : MID_E_ARGUMENT;
    if (status == MID_OK)
        *grace = midp_grace_start(&registry->view.readers);
    return status;
}

mid_status mid_synchronize_poll(mid_registry *registry, mid_grace grace)
{
    PASS_ON(registry, mid_synchronize_poll, registry, grace);
    mid_status status = midp_check_process(registry);
    if (status != MID_OK)
        return status;
    if (!midp_grace_was_started(&registry->view.readers, grace))
        return MID_E_INVALID;
    return midp_grace_poll(&registry->view.readers, grace) ? MID_OK : MID_E_PENDING;
}

mid_status mid_describe(mid_registry *registry, uint64_t word, mid_description *description,
                        size_t description_size)
{
    PASS_ON(registry, mid_describe, registry, word, description, description_size);
    if (!registry || !description || !IS_SIZE_OF(mid_description, description_size))
        return MID_E_ARGUMENT;
    mid_description ours;
    midp_describe(&registry->atlas, word, &ours);
    sized_copy(description, description_size, &ours, sizeof ours);
    return MID_OK;
}

mid_status mid_describe_registers(mid_registry *registry, const void *ucontext, int fd)
{
    PASS_ON(registry, mid_describe_registers, registry, ucontext, fd);
    if (!registry || !ucontext)
        return MID_E_ARGUMENT;
    return midp_describe_registers(&registry->atlas, ucontext, fd);
}

const char *mid_debug(mid_registry *registry, uint64_t word)
{
    static mid_description description;
    mid_status status = mid_describe(registry, word, &description, sizeof description);
    return status == MID_OK ? description.text : mid_status_text(status);
}

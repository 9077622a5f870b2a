/* The runtime's locking calls. */
#include "api/registry.h"

#include "base/clock.h"
#include "base/hot.h"
#include "base/sized.h"
#include "runtime/method.h"
#include "runtime/register.h"
#include "runtime/reserve.h"

static mid_status set_claimed(mid_registry *registry, bool claimed, mid_status if_already)
{
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    status = registry->runtime.claimed == claimed ? if_already : MID_OK;
    registry->runtime.claimed = claimed;
    return midp_leave(registry, status);
}

mid_status mid_registry_claim(mid_registry *registry)
{
    PASS_ON(registry, mid_registry_claim, registry);
    return set_claimed(registry, true, MID_E_BUSY);
}

mid_status mid_registry_unclaim(mid_registry *registry)
{
    PASS_ON(registry, mid_registry_unclaim, registry);
    return set_claimed(registry, false, MID_E_ARGUMENT);
}

mid_status mid_registry_reserve(mid_registry *registry, uint32_t methods, size_t bytes)
{
    PASS_ON(registry, mid_registry_reserve, registry, methods, bytes);
    if (methods > MID_MAX_BLOCK_METHODS || bytes > MID_MAX_BLOCK_BYTES)
        return MID_E_LIMIT;
    mid_status status = methods > 0 ? midp_enter(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    return midp_leave(registry, midp_reserve_raise(&registry->runtime, methods, bytes));
}

static IN_REGISTERING mid_status leave_at_pace(mid_registry *registry, mid_status status)
{
    uint64_t delay_ns = status == MID_OK ? midp_keep_pace(&registry->reclaim.pace) : 0;
    midp_leave(registry, status);
    if (delay_ns > 0)
        clock_nap(delay_ns, delay_ns);
    return status;
}

IN_REGISTERING mid_status mid_loader_register(mid_registry *registry, const char *name,
                                              mid_loader *loader)
{
    PASS_ON(registry, mid_loader_register, registry, name, loader);
    PREFETCH_CODE(registering);
    mid_status status = loader ? midp_enter_without_adopting(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    return leave_at_pace(registry, midp_loader_register(&registry->runtime, name, loader));
}

mid_status mid_loader_get_info(mid_registry *registry, mid_loader loader, mid_loader_info *info,
                               size_t info_size)
{
    PASS_ON(registry, mid_loader_get_info, registry, loader, info, info_size);
    mid_status status =
        info && IS_SIZE_OF(mid_loader_info, info_size) ? midp_enter(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    mid_loader_info ours = {0};
    status = midp_loader_get_info(&registry->runtime, loader, &ours);
    if (status == MID_OK)
        sized_copy(info, info_size, &ours, sizeof ours);
    return midp_leave(registry, status);
}

static bool pause_if_pending(mid_registry *registry, mid_status status)
{
    if (status == MID_E_PENDING)
        midp_pause(&registry->base.lock);
    return status == MID_E_PENDING;
}

IN_REGISTERING mid_status mid_class_register(mid_registry *registry, const mid_class_def *def,
                                             const mid_method_def *methods, size_t count,
                                             size_t method_size, mid_id *ids, mid_class *klass)
{
    PASS_ON(registry, mid_class_register, registry, def, methods, count, method_size, ids, klass);
    struct block_draft block;
    mid_class_def ours;
    mid_status status =
        def && klass ? SIZED_READ(mid_class_def, &ours, def, def->size) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = midp_block_plan((struct method_list){methods, count, method_size}, &block);
    if (status == MID_OK)
        status = count > 0 ? midp_enter(registry) : midp_enter_without_adopting(registry);
    if (status != MID_OK)
        return status;
    do
        status = midp_class_register(&registry->runtime, &ours, &block, ids, klass);
    while (pause_if_pending(registry, status));
    return leave_at_pace(registry, status);
}

typedef mid_status add_function(struct runtime *, mid_class, struct block_draft *, mid_id *ids);

static mid_status add_methods(mid_registry *registry, mid_class klass, struct method_list methods,
                              add_function *add, mid_id *ids)
{
    struct block_draft block;
    mid_status status = midp_block_plan(methods, &block);
    if (status == MID_OK)
        status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    do
        status = add(&registry->runtime, klass, &block, ids);
    while (pause_if_pending(registry, status));
    return leave_at_pace(registry, status);
}

mid_status mid_class_add_methods(mid_registry *registry, mid_class klass,
                                 const mid_method_def *methods, size_t count, size_t method_size,
                                 mid_id *ids)
{
    PASS_ON(registry, mid_class_add_methods, registry, klass, methods, count, method_size, ids);
    struct method_list list = {methods, count, method_size};
    return add_methods(registry, klass, list, midp_class_add_methods, ids);
}

mid_status mid_class_add_absent_methods(mid_registry *registry, mid_class klass,
                                        const mid_method_def *methods, size_t count,
                                        size_t method_size, mid_id *ids)
{
    PASS_ON(registry, mid_class_add_absent_methods, registry, klass, methods, count, method_size,
            ids);
    struct method_list list = {methods, count, method_size};
    return add_methods(registry, klass, list, midp_class_add_absent_methods, ids);
}

mid_status mid_class_drop_lines(mid_registry *registry, mid_class klass)
{
    PASS_ON(registry, mid_class_drop_lines, registry, klass);
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    return midp_leave(registry, midp_class_drop_lines(&registry->runtime, klass));
}

mid_status mid_method_rebind(mid_registry *registry, mid_id id, mid_handle handle)
{
    PASS_ON(registry, mid_method_rebind, registry, id, handle);
    mid_status status = handle ? midp_enter(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    return midp_leave(registry, midp_method_rebind(&registry->runtime, id, handle));
}

mid_status mid_method_retire(mid_registry *registry, mid_id id)
{
    PASS_ON(registry, mid_method_retire, registry, id);
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    return midp_leave(registry, midp_method_retire(&registry->runtime, id));
}

mid_status mid_method_find(mid_registry *registry, mid_handle handle, mid_id *id)
{
    PASS_ON(registry, mid_method_find, registry, handle, id);
    mid_status status = id ? midp_enter(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    *id = midp_find_live(&registry->view, handle, NULL);
    return midp_leave(registry, *id ? MID_OK : MID_E_INVALID);
}

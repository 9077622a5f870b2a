#include "runtime/register.h"

#include "base/hot.h"
#include "runtime/method.h"

static mid_status prepare_block(struct runtime *runtime, struct block_draft *draft)
{
    return draft->methods.count == 0 ? MID_OK : midp_block_prepare(runtime, draft);
}

/* A draft with no methods makes no block. */
static void publish_block(struct runtime *runtime, const struct block_draft *draft,
                          struct klass *klass, mid_id *ids)
{
    if (draft->methods.count == 0)
        return;
    struct block *block = midp_block_publish(runtime, draft, klass);
    mid_id first_id = block_first_id(&block->view);
    for (uint32_t offset = 0; offset < draft->methods.count; offset++) {
        midp_method_bind(runtime, block_handle(block, offset), first_id + offset);
        if (ids)
            ids[offset] = first_id + offset;
    }
}

IN_REGISTERING mid_status midp_class_register(struct runtime *runtime, const mid_class_def *def,
                                              struct block_draft *block, mid_id *ids,
                                              mid_class *value)
{
    struct class_draft draft;
    mid_status status = midp_class_prepare(runtime, def, &draft);
    if (status != MID_OK)
        return status;
    status = prepare_block(runtime, block);
    if (status != MID_OK) {
        midp_class_abandon(runtime, &draft);
        return status;
    }
    struct klass *klass = midp_class_publish(runtime, &draft);
    *value = class_value(klass);
    publish_block(runtime, block, klass, ids);
    return MID_OK;
}

static mid_status add_block(struct runtime *runtime, struct klass *klass, struct block_draft *block,
                            mid_id *ids)
{
    mid_status status = prepare_block(runtime, block);
    if (status == MID_OK)
        publish_block(runtime, block, klass, ids);
    return status;
}

mid_status midp_class_add_methods(struct runtime *runtime, mid_class value,
                                  struct block_draft *block, mid_id *ids)
{
    struct klass *klass;
    mid_status status = midp_class_find(runtime, value, &klass);
    return status == MID_OK ? add_block(runtime, klass, block, ids) : status;
}

static bool is_absent(const struct runtime *runtime, const struct klass *klass, mid_handle handle)
{
    mid_id id = midp_method_bound_to(runtime, handle);
    return id == 0 || class_of(block_of(runtime, id)) != klass;
}

static mid_status add_only_absent(struct runtime *runtime, struct klass *klass,
                                  struct method_list methods)
{
    size_t size = methods.count * sizeof(mid_method_def);
    mid_method_def *absent = midp_allocate(runtime->accounts, MID_TAG_OTHER, size);
    if (!absent)
        return MID_E_NO_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < methods.count; i++) {
        if (is_absent(runtime, klass, method_at(methods, i).handle))
            absent[count++] = method_at(methods, i);
    }
    struct block_draft block;
    mid_status status =
        midp_block_plan((struct method_list){absent, count, sizeof *absent}, &block);
    if (status == MID_OK)
        status = add_block(runtime, klass, &block, NULL);
    midp_free(runtime->accounts, MID_TAG_OTHER, absent, size);
    return status;
}

mid_status midp_class_add_absent_methods(struct runtime *runtime, mid_class value,
                                         struct block_draft *block, mid_id *ids)
{
    struct method_list methods = block->methods;
    struct klass *klass;
    mid_status status = midp_class_find(runtime, value, &klass);
    if (status != MID_OK || methods.count == 0)
        return status;
    /* A class with no live block lacks them all, so the plan stands and nothing is looked up. */
    status = cds_list_empty(&klass->blocks) ? add_block(runtime, klass, block, NULL)
                                            : add_only_absent(runtime, klass, methods);
    for (size_t i = 0; status == MID_OK && ids && i < methods.count; i++)
        ids[i] = midp_method_bound_to(runtime, method_at(methods, i).handle);
    return status;
}

mid_status midp_class_drop_lines(struct runtime *runtime, mid_class value)
{
    struct klass *klass;
    mid_status status = midp_class_find(runtime, value, &klass);
    if (status != MID_OK)
        return status;
    /* The tables go with their blocks: an agent without a callback may still be reading them. */
    atomic_fetch_add_explicit(&klass->view.line_drops, 1, memory_order_release);
    return MID_OK;
}

#include "model.h"

struct model model;

struct model_method model_find(mid_handle handle)
{
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t offset = 0; offset < block->count; offset++) {
            if (block->handles[offset] == handle)
                return (struct model_method){block, offset};
        }
    }
    return (struct model_method){0};
}

mid_state model_state(struct model_method method)
{
    if (method.block->stage == STAGE_STALE)
        return MID_STALE;
    return method.block->handles[method.offset] ? MID_LIVE : MID_UNLOADED;
}

struct model_symbols model_symbols(struct model_method method)
{
    struct model_symbols symbols = method.block->symbols[method.offset];
    symbols.line = method.block->lines_dropped ? 0 : symbols.line;
    return symbols;
}

static size_t live_methods(const struct model_block *block)
{
    size_t live = 0;
    for (size_t offset = 0; offset < block->count; offset++)
        live += block->handles[offset] != 0;
    return live;
}

static void clear_if_empty(struct model_block *block)
{
    if (block->stage != STAGE_LIVE || live_methods(block) > 0)
        return;
    block->stage = STAGE_CLEARED;
    for (size_t i = 0; i < model.agent_count; i++)
        block->claims[i].is_due_callback = model.agents[i].attached && model.agents[i].has_callback;
}

void model_clear_empty_blocks(void)
{
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++)
        clear_if_empty(block);
}

void model_retire(struct model_method method)
{
    method.block->handles[method.offset] = 0;
    clear_if_empty(method.block);
}

void model_add_block(struct model_class *klass, const mid_handle *handles, size_t count,
                     mid_id first_id)
{
    if (count == 0)
        return;
    size_t number = model.block_count++;
    struct model_block *block = &model.blocks[number];
    *block = (struct model_block){.first_id = first_id, .count = count, .klass = klass};
    for (size_t offset = 0; offset < count; offset++) {
        block->symbols[offset] =
            (struct model_symbols){number * BLOCK_METHODS + offset, (uint32_t)number + 1};
        model_rebind((struct model_method){block, offset}, handles[offset]);
    }
}

void model_take_handle(struct model_method method, mid_handle handle)
{
    struct model_method previous = model_find(handle);
    if (previous.block)
        previous.block->handles[previous.offset] = 0;
    method.block->handles[method.offset] = handle;
}

void model_rebind(struct model_method method, mid_handle handle)
{
    model_take_handle(method, handle);
    model_clear_empty_blocks();
}

void model_unload_class(struct model_class *klass)
{
    klass->live = false;
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t offset = 0; block->klass == klass && offset < block->count; offset++)
            model_retire((struct model_method){block, offset});
    }
}

void model_unload_loader(struct model_loader *loader)
{
    loader->live = false;
    for (size_t i = 0; i < model.class_count; i++) {
        if (model.classes[i].loader == loader)
            model_unload_class(&model.classes[i]);
    }
}

void model_release(const struct model_agent *agent, unsigned taken_at)
{
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        struct claim *claim = model_claim(block, agent);
        claim->holds &= claim->answered_at > taken_at;
    }
}

void model_detach(struct model_agent *agent)
{
    agent->attached = false;
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++)
        *model_claim(block, agent) = (struct claim){0};
}

static bool is_held(const struct model_block *block)
{
    bool held = false;
    for (size_t i = 0; i < model.agent_count; i++)
        held |= block->claims[i].holds;
    return held;
}

static bool is_pinned(const struct model_block *block)
{
    unsigned pins = 0;
    for (size_t i = 0; i < model.agent_count; i++) {
        for (size_t offset = 0; offset < block->count; offset++)
            pins += block->claims[i].pins[offset];
    }
    return pins > 0;
}

static uint64_t agents_without_callback(void)
{
    uint64_t count = 0;
    for (size_t i = 0; i < model.agent_count; i++)
        count += model.agents[i].attached && !model.agents[i].has_callback;
    return count;
}

void model_settle(void)
{
    if (!model.reclaims || agents_without_callback() > 0)
        return;
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t i = 0; model.evicts_all && i < model.agent_count; i++)
            block->claims[i].holds = false;
        if (block->stage == STAGE_ANNOUNCED && !is_held(block) && !is_pinned(block))
            block->stage = STAGE_STALE;
    }
}

/* What is stale counts as freed. */
mid_stats model_stats(void)
{
    mid_stats stats = {.agents_without_callback = agents_without_callback()};
    for (size_t i = 0; i < model.agent_count; i++)
        stats.agents += model.agents[i].attached;
    for (size_t i = 0; i < model.loader_count; i++)
        stats.live_loaders += model.loaders[i].live;
    for (size_t i = 0; i < model.class_count; i++)
        stats.live_classes += model.classes[i].live;
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        bool stale = block->stage == STAGE_STALE;
        stats.live_blocks += block->stage == STAGE_LIVE;
        stats.held_blocks += is_held(block);
        stats.freed_blocks += stale;
        stats.live_methods += live_methods(block);
        stats.unloaded_methods += stale ? 0 : block->count - live_methods(block);
        stats.freed_methods += stale ? block->count : 0;
    }
    return stats;
}

#include "calls.h"

#define DEPTH 6

struct model_agent *any_agent(void)
{
    /* A second try favours those that are still attached. */
    struct model_agent *agent = &model.agents[recent(model.agent_count)];
    return agent->attached ? agent : &model.agents[recent(model.agent_count)];
}

static mid_status if_attached(const struct model_agent *agent, mid_status status)
{
    return agent->attached ? status : MID_E_DETACHED;
}

static struct model_block *block_starting_at(mid_id id)
{
    struct model_block *block = model.blocks;
    while (block < end_of_blocks() - 1 && block->first_id != id)
        block++;
    assert_int_equal(block->first_id, id);
    return block;
}

static mid_answer on_unload(void *context, const mid_unloaded_block *announced)
{
    const struct model_agent *agent = context;
    struct model_block *block = block_starting_at(announced->first_id);
    struct claim *claim = model_claim(block, agent);
    const struct model_loader *loader = block->klass->loader;
    assert_true(subject.collecting && claim->is_due_callback);
    assert_int_equal(announced->agent, agent->value);
    assert_int_equal(announced->count, block->count);
    assert_int_equal(announced->klass, block->klass->value);
    assert_int_equal(announced->loader, loader ? loader->value : MID_NO_LOADER);
    assert_int_equal(announced->captured, claim->marked);

    claim->is_due_callback = false;
    claim->answered_at = model.step;
    claim->holds = below(4) > 0 ? claim->marked : !claim->marked;
    return claim->holds ? MID_HOLD : MID_RELEASE;
}

void call_attach(void)
{
    if (model.agent_count == AGENTS)
        return;
    struct model_agent *agent = &model.agents[model.agent_count++];
    agent->has_callback = below(5) > 0;
    agent->value = attach(subject.registry, "agent", agent->has_callback ? on_unload : NULL, agent);
    agent->attached = true;
}

void call_detach(void)
{
    struct model_agent *agent = any_agent();
    assert_int_equal(mid_agent_detach(subject.registry, agent->value), if_attached(agent, MID_OK));
    model_detach(agent);
}

bool begin_as(const struct model_agent *agent, mid_section *section)
{
    assert_int_equal(mid_read_begin(subject.registry, agent->value, section),
                     if_attached(agent, MID_OK));
    return agent->attached;
}

static void expect_marked(const struct model_agent *agent, struct model_method method, mid_id id)
{
    bool live = method.block && model_state(method) == MID_LIVE;
    assert_int_equal(id, live ? model_id(method) : 0);
    if (live)
        model_claim(method.block, agent)->marked = true;
}

void call_capture(void)
{
    const struct model_agent *agent = any_agent();
    mid_section section;
    if (!begin_as(agent, &section))
        return;
    mid_handle handles[DEPTH];
    mid_id ids[DEPTH];
    for (size_t i = 0; i < DEPTH; i++)
        handles[i] = 1 + below(HANDLES);
    assert_ok(mid_capture(&section, handles, DEPTH, sizeof *handles, ids));
    mid_read_end(&section);
    for (size_t i = 0; i < DEPTH; i++)
        expect_marked(agent, model_find(handles[i]), ids[i]);
}

void call_mark(void)
{
    const struct model_agent *agent = any_agent();
    mid_section section;
    if (!begin_as(agent, &section))
        return;
    struct model_method method = any_method();
    mid_id id = model_id(method);
    assert_ok(mid_mark(&section, &id, 1));
    mid_read_end(&section);
    expect_marked(agent, method, id);
}

void call_take_ticket(void)
{
    struct model_agent *agent = any_agent();
    assert_int_equal(
        mid_ticket_take(subject.registry, agent->value, &agent->tickets[agent->ticket_count]),
        if_attached(agent, MID_OK));
    agent->taken_at[agent->ticket_count++] = model.step;
}

void call_release_ticket(void)
{
    const struct model_agent *agent = any_agent();
    if (agent->ticket_count == 0)
        return;
    size_t chosen = recent(agent->ticket_count);
    assert_int_equal(mid_ticket_release(subject.registry, agent->value, agent->tickets[chosen]),
                     if_attached(agent, MID_OK));
    model_release(agent, agent->taken_at[chosen]);
}

void call_pin(void)
{
    const struct model_agent *agent = any_agent();
    struct model_method method = any_method();
    mid_status status = mid_pin(subject.registry, agent->value, model_id(method));
    assert_int_equal(status,
                     if_attached(agent, model_state(method) == MID_STALE ? MID_E_STALE : MID_OK));
    model_claim(method.block, agent)->pins[method.offset] += status == MID_OK;
}

static struct model_method mostly_pinned_method(const struct model_agent *agent)
{
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t offset = 0; offset < block->count; offset++) {
            if (model_claim(block, agent)->pins[offset] > 0 && below(4) > 0)
                return (struct model_method){block, offset};
        }
    }
    return any_method();
}

void call_unpin(void)
{
    const struct model_agent *agent = any_agent();
    struct model_method method = mostly_pinned_method(agent);
    unsigned *pins = &model_claim(method.block, agent)->pins[method.offset];
    mid_status unpinned = model_state(method) == MID_STALE ? MID_E_STALE : MID_E_ARGUMENT;
    assert_int_equal(mid_unpin(subject.registry, agent->value, model_id(method)),
                     if_attached(agent, *pins > 0 ? MID_OK : unpinned));
    *pins -= *pins > 0;
}

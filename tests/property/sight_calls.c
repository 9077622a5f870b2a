/* First sight. Several in a row, since most locking calls adopt them. */
#include "calls.h"

#define MOST_IN_A_ROW 4

void call_reserve(void)
{
    uint32_t methods = MOST_IN_A_ROW + (uint32_t)below(8);
    assert_ok(mid_registry_reserve(subject.registry, methods, (size_t)methods * 32));
    model.reserved = methods > model.reserved ? methods : model.reserved;
    model.surely_left = model.reserved;
}

static bool is_the_method(struct model_method method, const struct model_class *klass,
                          struct model_symbols symbols)
{
    if (!method.block || method.block->klass != klass)
        return false;
    struct model_symbols its = model_symbols(method);
    return its.name == symbols.name && its.line == symbols.line;
}

/* Which block it joins is the library's choice, if that is one that can take it. */
static struct model_method place_of(struct model_class *klass, mid_id id)
{
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        assert_false(id - block->first_id < block->count);
        if (id != block->first_id + block->count)
            continue;
        assert_true(block->is_shared && block->klass == klass && block->stage == STAGE_LIVE);
        assert_false(block->lines_dropped || block->count == MOST_BLOCK_METHODS);
        return (struct model_method){block, block->count++};
    }
    struct model_block *block = &model.blocks[model.block_count++];
    *block = (struct model_block){.first_id = id, .count = 1, .klass = klass, .is_shared = true};
    return (struct model_method){block, 0};
}

static void sight_one(const mid_section *section, const struct model_agent *agent,
                      struct model_class *klass, mid_handle handle)
{
    struct model_method method = model_find(handle);
    struct model_symbols symbols = {below(2), (uint32_t)below(2)};
    if (method.block && below(3) == 0) {
        klass = method.block->klass;
        symbols = model_symbols(method);
    }
    char name[16];
    mid_sighting sighting = {.size = sizeof sighting,
                             .handle = handle,
                             .klass = klass->value,
                             .name = spell(name, 'm', symbols.name),
                             .lines = &(mid_line){0, symbols.line},
                             .line_count = symbols.line != 0};
    mid_id id;
    mid_status status = mid_capture_method(section, &sighting, &id);
    if (is_the_method(method, klass, symbols)) {
        assert_int_equal(id, model_id(method));
    } else if (!klass->live) {
        assert_int_equal(status, MID_E_UNLOADED);
        return;
    } else if (status == MID_E_NO_MEMORY && model.surely_left == 0) {
        model.failed_sightings++;
        return;
    } else {
        assert_true(model.reserved > 0);
        assert_ok(status);
        model.surely_left -= model.surely_left > 0;
        model.sighted_methods++;
        method = place_of(klass, id);
        /* NOLINTNEXTLINE(*ArrayBound): place_of() asserts that the block has room */
        method.block->symbols[method.offset] = symbols;
        model_take_handle(method, handle);
    }
    model_claim(method.block, agent)->marked = true;
}

void call_sight(void)
{
    const struct model_agent *agent = any_agent();
    mid_section section;
    if (!begin_as(agent, &section))
        return;
    struct model_class *klass = any_class();
    mid_handle handle = 1 + below(HANDLES);
    for (size_t left = 1 + below(MOST_IN_A_ROW); left > 0; left--) {
        klass = below(4) == 0 ? any_class() : klass;
        handle = below(2) == 0 ? 1 + below(HANDLES) : handle;
        sight_one(&section, agent, klass, handle);
    }
    mid_read_end(&section);

    /* A replaced method is retired by the next locking call. */
    mid_id found;
    mid_method_find(subject.registry, handle, &found);
    assert_int_equal(found, model_id(model_find(handle)));
    model_clear_empty_blocks();
}

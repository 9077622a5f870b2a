/* All that the registry shows must be what the model says. */
#include "calls.h"

static void compare_symbols(struct model_method method, const mid_method_info *info)
{
    char name[16];
    struct model_symbols symbols = model_symbols(method);
    const struct model_class *klass = method.block->klass;
    const struct model_loader *loader = klass->loader;
    assert_string_equal(info->name, spell(name, 'm', symbols.name));
    assert_string_equal(info->class_name, spell(name, 'C', (size_t)(klass - model.classes)));
    assert_string_equal(info->loader_name,
                        loader ? spell(name, 'L', (size_t)(loader - model.loaders)) : "");
    assert_int_equal(info->klass, klass->value);
    assert_int_equal(mid_line_at(info, 0), symbols.line);
}

static void compare_method(const mid_section *section, struct model_method method)
{
    mid_id id = model_id(method);
    mid_method_info info;
    mid_handle handle;
    assert_ok(mid_resolve_batch(section, &id, 1, &info, sizeof info));
    assert_ok(mid_resolve_handles(section, &id, 1, &handle));
    assert_int_equal(info.state, model_state(method));
    assert_int_equal(info.handle, method.block->handles[method.offset]);
    assert_int_equal(handle, info.handle);
    /* Spelling names is slow, and they do not change from one step to the next. */
    if (info.state != MID_STALE && (id + model.step) % 8 == 0)
        compare_symbols(method, &info);
}

/* None of these calls sweeps, so they also see the time between an unload and its sweep. */
void compare_methods(void)
{
    mid_section section = begin(subject.registry, MID_NO_AGENT);
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t offset = 0; offset < block->count; offset++)
            compare_method(&section, (struct model_method){block, offset});
    }
    mid_read_end(&section);

    for (mid_handle handle = 1 + model.step % 4; handle <= HANDLES; handle += 4) {
        mid_id found, expected = model_id(model_find(handle));
        assert_int_equal(mid_method_find(subject.registry, handle, &found),
                         expected ? MID_OK : MID_E_INVALID);
        assert_int_equal(found, expected);
    }
}

void compare_stats(void)
{
    mid_stats real = stats_of(subject.registry), expected = model_stats();
    assert_int_equal(real.live_loaders, expected.live_loaders);
    assert_int_equal(real.live_classes, expected.live_classes);
    assert_int_equal(real.live_classes + real.unloaded_classes + real.freed_classes,
                     model.class_count);
    assert_int_equal(real.live_blocks, expected.live_blocks);
    assert_int_equal(real.held_blocks, expected.held_blocks);
    assert_int_equal(real.stale_blocks + real.freed_blocks, expected.freed_blocks);
    assert_int_equal(real.live_methods, expected.live_methods);
    assert_int_equal(real.unloaded_methods, expected.unloaded_methods);
    assert_int_equal(real.stale_methods + real.freed_methods, expected.freed_methods);
    assert_int_equal(real.sighted_methods, model.sighted_methods);
    assert_int_equal(real.failed_sightings, model.failed_sightings);
    assert_int_equal(real.agents, expected.agents);
    assert_int_equal(real.agents_without_callback, expected.agents_without_callback);
}

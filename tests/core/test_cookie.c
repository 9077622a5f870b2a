/* What is the runtime's own: a class's cookie, a method's word, and on_names_free. */
#include "sightings.h"

#define WORD UINT64_C(0xFEDCBA9876543210)

struct module {
    mid_registry *registry;
    mid_class klass;
    mid_id id;
    atomic_int metadata_notices, names_notices;
};

static void on_metadata_free(void *context, mid_class klass, void *cookie)
{
    (void)context, (void)klass;
    struct module *module = cookie;
    module->metadata_notices += module->names_notices == 0;
}

static void on_names_free(void *context, mid_class klass, void *cookie)
{
    struct module *module = cookie;
    mid_method_info info;
    char text[8];
    mid_resolve_copy(module->registry, module->id, text, sizeof text, &info, sizeof info);
    mid_stats stats;
    module->names_notices += !context && klass == module->klass && info.state == MID_STALE &&
                             mid_registry_stats(module->registry, &stats, sizeof stats) == MID_OK &&
                             mid_synchronize(module->registry, 0) == MID_E_IN_CALLBACK;
}

static void load_module(struct module *module, mid_registry *registry)
{
    *module = (struct module){.registry = registry};
    const mid_class_def def = {
        .size = sizeof def, .cookie = module, .on_names_free = on_names_free};
    const mid_method_def method = {.handle = 1, .word = WORD};
    assert_ok(
        mid_class_register(registry, &def, &method, 1, sizeof method, &module->id, &module->klass));
}

static mid_registry *create_noticing(uint32_t flags)
{
    return create_with((mid_registry_options){.flags = flags | MID_HOST_COLLECTS,
                                              .on_metadata_free = on_metadata_free});
}

static void assert_notices(struct module *module, int metadata, int names)
{
    collect_all(module->registry);
    assert_int_equal(module->metadata_notices, metadata);
    assert_int_equal(module->names_notices, names);
}

TEST(a_hold_a_pin_the_gate_and_a_reader_each_delay_the_last_notice)
{
    struct module module;
    mid_registry *registry = create_noticing(MID_RECLAIM);
    const mid_agent agent = attach_holder(registry);
    load_module(&module, registry);
    capture(registry, agent, 1);
    assert_ok(mid_class_unload(registry, module.klass));
    assert_notices(&module, 1, 0);

    assert_ok(mid_pin(registry, agent, module.id));
    flush(registry, agent);
    assert_notices(&module, 1, 0);

    const mid_agent keeper = attach_without_callback(registry);
    assert_ok(mid_unpin(registry, agent, module.id));
    assert_notices(&module, 1, 0);

    mid_section section = begin(registry, MID_NO_AGENT);
    const mid_method_info info = info_of(registry, module.id);
    assert_int_equal(info.state, MID_UNLOADED);
    assert_ptr_equal(info.cookie, &module);
    assert_int_equal(info.word, WORD);
    assert_ok(mid_agent_detach(registry, keeper));
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    assert_int_equal(module.names_notices, 0);

    mid_read_end(&section);
    assert_notices(&module, 1, 1);
    assert_int_equal(stats_of(registry).freed_classes, 1);
    destroy(registry);
    assert_int_equal(module.names_notices, 1);
}

TEST(the_registrys_end_gives_it_for_retained_and_for_live_classes)
{
    struct module retained, live;
    mid_registry *registry = create_noticing(0);
    load_module(&retained, registry);
    assert_ok(mid_class_unload(registry, retained.klass));
    assert_notices(&retained, 1, 0);
    load_module(&live, registry);
    destroy(registry);
    assert_int_equal(retained.names_notices, 1);
    assert_int_equal(live.names_notices, 1);
    assert_int_equal(live.metadata_notices, 0);
}

TEST(the_collectors_thread_gives_it_unasked_and_without_on_metadata_free)
{
    struct module module;
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    load_module(&module, registry);
    assert_ok(mid_class_unload(registry, module.klass));
    assert_eventually(module.names_notices == 1);
    destroy(registry);
}

TEST(each_method_of_a_block_has_its_own_word)
{
    mid_registry *registry = create_stepped(0);
    const mid_method_def methods[] = {{.handle = 1, .name = "a", .modifiers = 3},
                                      {.handle = 2, .name = "b", .word = WORD}};
    const mid_class_def def = {.size = sizeof def, .cookie = registry};
    mid_id ids[2];
    mid_class klass;
    assert_ok(mid_class_register(registry, &def, methods, 2, sizeof *methods, ids, &klass));
    assert_ok(mid_class_unload(registry, klass));
    collect(registry);
    for (size_t i = 0; i < 2; i++) {
        const mid_method_info info = info_of(registry, ids[i]);
        assert_string_equal(info.name, methods[i].name);
        assert_int_equal(info.modifiers, methods[i].modifiers);
        assert_int_equal(info.word, methods[i].word);
        assert_ptr_equal(info.cookie, registry);
    }
    destroy(registry);
}

TEST(a_sighting_with_another_word_is_another_method)
{
    struct scene scene = stepped_scene(8);
    mid_sighting sighting = sighting_in(scene.klass, 1, "pay");
    const mid_id without = sight_as(&scene, sighting);
    sighting.word = WORD;
    const mid_id with = sight_as(&scene, sighting);
    for (int adopted = 0; adopted < 2; adopted++) {
        assert_int_equal(sight_as(&scene, sighting), with);
        assert_resolves(scene.registry, with, MID_LIVE, sighting);
        assert_int_equal(info_of(scene.registry, with).word, WORD);
        assert_int_equal(info_of(scene.registry, without).word, 0);
        collect_all(scene.registry);
    }
    assert_int_equal(state_of(scene.registry, without), MID_UNLOADED);
    destroy(scene.registry);
}

RUN_TESTS(cmocka_unit_test(a_hold_a_pin_the_gate_and_a_reader_each_delay_the_last_notice),
          cmocka_unit_test(the_registrys_end_gives_it_for_retained_and_for_live_classes),
          cmocka_unit_test(the_collectors_thread_gives_it_unasked_and_without_on_metadata_free),
          cmocka_unit_test(each_method_of_a_block_has_its_own_word),
          cmocka_unit_test(a_sighting_with_another_word_is_another_method))

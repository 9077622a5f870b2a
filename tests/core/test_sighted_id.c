/* The ID of a sighted method is an ordinary one. */
#include "sightings.h"

#include <unistd.h>

TEST(it_unloads_with_its_class_and_is_held_until_a_flush)
{
    for (int adopted = 0; adopted < 2; adopted++) {
        struct scene scene = stepped_scene(4);
        mid_id id = sight(&scene, 10, "pay");
        if (adopted)
            collect_all(scene.registry);
        assert_ok(mid_class_unload(scene.registry, scene.klass));
        for (int swept = 0; swept < 2; swept++) {
            assert_resolves(scene.registry, id, MID_UNLOADED, sighting_in(scene.klass, 10, "pay"));
            assert_int_equal(capture(scene.registry, scene.agent, 10), 0);
            collect_all(scene.registry);
        }
        assert_int_equal(stats_of(scene.registry).held_blocks, 1);
        flush(scene.registry, scene.agent);
        assert_int_equal(state_of(scene.registry, id), MID_STALE);
        collect_all(scene.registry);
        mid_stats stats = stats_of(scene.registry);
        assert_int_equal(stats.freed_methods, 1);
        assert_int_equal(stats.live_bytes + stats.unloaded_bytes + stats.stale_bytes, 0);
        destroy(scene.registry);
    }
}

TEST(equal_methods_of_two_loaders_unload_apart)
{
    struct scene scene = stepped_scene(4);
    const char *names[] = {"first", "second"};
    mid_loader loaders[2];
    mid_id ids[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(mid_loader_register(scene.registry, names[i], &loaders[i]));
        scene.klass = load_empty(scene.registry, loaders[i]);
        ids[i] = sight(&scene, 10 + i, "pay");
    }
    assert_ok(mid_loader_unload(scene.registry, loaders[1]));
    for (int swept = 0; swept < 2; swept++) {
        for (size_t i = 0; i < 2; i++) {
            mid_method_info info = info_of(scene.registry, ids[i]);
            assert_int_equal(info.state, i == 0 ? MID_LIVE : MID_UNLOADED);
            assert_int_equal(info.loader, loaders[i]);
            assert_string_equal(info.loader_name, names[i]);
        }
        collect_all(scene.registry);
    }
    destroy(scene.registry);
}

struct heard {
    int methods, captured_methods;
};

static mid_answer count_methods(void *context, const mid_unloaded_block *block)
{
    struct heard *heard = context;
    for (uint32_t offset = 0; offset < block->count; offset++)
        assert_int_equal(info_of(block->registry, block->first_id + offset).klass, block->klass);
    heard->methods += (int)block->count;
    heard->captured_methods += block->captured ? (int)block->count : 0;
    return MID_RELEASE;
}

TEST(each_agent_hears_of_it_with_its_own_mark)
{
    struct scene scene = stepped_scene(32);
    struct heard first = {0}, repeater = {0}, bystander = {0};
    attach(scene.registry, "bystander", count_methods, &bystander);
    const mid_agent agents[] = {attach(scene.registry, "first", count_methods, &first),
                                attach(scene.registry, "repeater", count_methods, &repeater)};
    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        scene.agent = agents[i];
        for (mid_handle handle = 1; handle <= 21; handle++)
            sight(&scene, handle, "pay");
    }
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    assert_int_equal(first.captured_methods, 21);
    assert_int_equal(repeater.captured_methods, 21);
    assert_int_equal(bystander.methods, 21);
    assert_int_equal(bystander.captured_methods, 0);
    assert_int_equal(stats_of(scene.registry).freed_methods, 21);
    destroy(scene.registry);
}

TEST(it_can_be_rebound_and_retired_at_once)
{
    struct scene scene = stepped_scene(4);
    mid_id id = sight(&scene, 10, "pay");
    assert_ok(mid_method_rebind(scene.registry, id, 20));
    assert_int_equal(capture(scene.registry, scene.agent, 10), 0);
    assert_int_equal(sight(&scene, 20, "pay"), id);

    mid_id neighbour = sight(&scene, 30, "refund");
    assert_ok(mid_method_retire(scene.registry, neighbour));
    assert_resolves(scene.registry, neighbour, MID_UNLOADED,
                    sighting_in(scene.klass, 30, "refund"));
    assert_int_equal(stats_of(scene.registry).unloaded_blocks, 0);

    /* The block has free slots, but is cleared with its last method. */
    assert_ok(mid_method_retire(scene.registry, id));
    mid_id again = sight(&scene, 20, "pay");
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    assert_int_equal(state_of(scene.registry, id), MID_STALE);
    assert_resolves(scene.registry, again, MID_LIVE, sighting_in(scene.klass, 20, "pay"));
    destroy(scene.registry);
}

TEST(a_pin_lasts_while_its_block_grows)
{
    struct scene scene = stepped_scene(8);
    mid_id first = sight(&scene, 1, "pay"), last = 0;
    assert_ok(mid_pin(scene.registry, scene.agent, first));
    assert_int_equal(mid_pin(scene.registry, scene.agent, first + 1), MID_E_INVALID);
    for (mid_handle handle = 2; handle <= 8; handle++)
        last = sight(&scene, handle, "refund");
    assert_ok(mid_pin(scene.registry, scene.agent, last));
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    assert_ok(mid_unpin(scene.registry, scene.agent, first));
    assert_string_equal(name_of(scene.registry, last), "refund");
    assert_ok(mid_unpin(scene.registry, scene.agent, last));
    assert_int_equal(state_of(scene.registry, last), MID_STALE);
    destroy(scene.registry);
}

TEST(a_drop_of_lines_is_about_the_methods_sighted_before_it)
{
    struct scene scene = stepped_scene(4);
    mid_id before = sight(&scene, 10, "pay");
    assert_ok(mid_class_drop_lines(scene.registry, scene.klass));
    mid_sighting without_lines = sighting_in(scene.klass, 10, "pay");
    without_lines.line_count = 0;
    assert_resolves(scene.registry, before, MID_LIVE, without_lines);
    assert_int_equal(sight_as(&scene, without_lines), before);

    mid_id after = sight(&scene, 10, "pay");
    collect_all(scene.registry);
    assert_resolves(scene.registry, after, MID_LIVE, sighting_in(scene.klass, 10, "pay"));
    assert_resolves(scene.registry, before, MID_UNLOADED, without_lines);
    destroy(scene.registry);
}

static void go_through_arenas(const struct scene *scene)
{
    for (mid_handle handle = 100; handle < 132; handle++) {
        sight(scene, handle, "other");
        mid_collect(scene->registry);
    }
}

TEST(its_strings_last_for_the_section)
{
    struct scene scene = stepped_scene(2);
    mid_id id = sight(&scene, 10, "pay");
    mid_section section = begin(scene.registry, MID_NO_AGENT);
    mid_method_info info = info_of(scene.registry, id);
    go_through_arenas(&scene);
    assert_names(&info, sighting_in(scene.klass, 10, "pay"));
    mid_read_end(&section);
    destroy(scene.registry);
}

static uint64_t symbol_bytes(mid_registry *registry)
{
    collect_all(registry);
    return memory_of(registry).by_tag[MID_TAG_SYMBOLS];
}

TEST(and_for_an_agent_without_a_callback_until_it_detaches)
{
    struct scene scene = stepped_scene(2);
    uint64_t reserved = symbol_bytes(scene.registry);
    mid_id earlier = sight(&scene, 9, "refund");
    mid_agent legacy = attach_without_callback(scene.registry);
    mid_id id = sight(&scene, 10, "pay");
    mid_method_info infos[] = {info_of(scene.registry, earlier), info_of(scene.registry, id)};
    assert_ok(mid_agent_detach(scene.registry, attach_without_callback(scene.registry)));
    go_through_arenas(&scene);
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    assert_true(symbol_bytes(scene.registry) > reserved);
    assert_names(&infos[0], sighting_in(scene.klass, 9, "refund"));
    assert_names(&infos[1], sighting_in(scene.klass, 10, "pay"));

    assert_ok(mid_agent_detach(scene.registry, legacy));
    assert_int_equal(state_of(scene.registry, id), MID_STALE);
    assert_int_equal(symbol_bytes(scene.registry), reserved);
    destroy(scene.registry);
}

static void churn_a_class(struct scene *scene, unsigned round)
{
    for (mid_handle i = 1; i <= 1 + round % 16; i++)
        sight(scene, (mid_handle)round * 16 + i, "pay");
    assert_ok(mid_class_unload(scene->registry, scene->klass));
    scene->klass = load_empty(scene->registry, MID_NO_LOADER);
}

static void replace_one_handle(struct scene *scene, unsigned round)
{
    for (unsigned i = 0; i <= round % 16; i++)
        sight(scene, 10, (const char[]){(char)('a' + i), (char)('a' + round % 2), '\0'});
}

static void assert_flat(void (*use)(struct scene *, unsigned round))
{
    struct scene scene = scene_in(
        create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS, .readers = 2}),
        16);
    uint64_t warm = 0;
    for (unsigned round = 0; round < 2048; round++) {
        use(&scene, round);
        collect_all(scene.registry);
        flush(scene.registry, scene.agent);
        if (round == 512)
            warm = memory_of(scene.registry).peak_total;
    }
    assert_true(stats_of(scene.registry).freed_methods > 16000);
    assert_uint_in_range(memory_of(scene.registry).peak_total, warm, warm + 4096);
    destroy(scene.registry);
}

TEST(memory_is_flat_under_churn_and_under_endless_replacement)
{
    assert_flat(churn_a_class);
    assert_flat(replace_one_handle);
}

RUN_TESTS(cmocka_unit_test(it_unloads_with_its_class_and_is_held_until_a_flush),
          cmocka_unit_test(equal_methods_of_two_loaders_unload_apart),
          cmocka_unit_test(each_agent_hears_of_it_with_its_own_mark),
          cmocka_unit_test(it_can_be_rebound_and_retired_at_once),
          cmocka_unit_test(a_pin_lasts_while_its_block_grows),
          cmocka_unit_test(a_drop_of_lines_is_about_the_methods_sighted_before_it),
          cmocka_unit_test(its_strings_last_for_the_section),
          cmocka_unit_test(and_for_an_agent_without_a_callback_until_it_detaches),
          cmocka_unit_test(memory_is_flat_under_churn_and_under_endless_replacement))

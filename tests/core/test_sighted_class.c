/* mid_class_sight(). */
#include "sightings.h"

#include <sys/wait.h>
#include <unistd.h>

static mid_status try_sight_class(mid_registry *registry, mid_class_def def, mid_class *klass)
{
    *klass = 1;
    def.size = sizeof def;
    mid_section section = begin(registry, MID_NO_AGENT);
    const mid_status status = mid_class_sight(&section, &def, klass);
    mid_read_end(&section);
    assert_int_equal(*klass != 0, status == MID_OK);
    return status;
}

static mid_class sight_class(mid_registry *registry, mid_class_def def)
{
    mid_class klass;
    assert_ok(try_sight_class(registry, def, &klass));
    return klass;
}

static mid_id sight_bare(const struct scene *scene, mid_class klass)
{
    return sight_as(scene,
                    (mid_sighting){.size = sizeof(mid_sighting), .handle = 1, .klass = klass});
}

TEST(it_has_its_names_at_once_and_after_its_unload)
{
    struct scene scene = stepped_scene(8);
    mid_loader loader;
    assert_ok(mid_loader_register(scene.registry, "plugins", &loader));
    char name[] = "Shop", file[] = "shop.lua";
    const mid_class klass = sight_class(
        scene.registry,
        (mid_class_def){.loader = loader, .name = name, .source_file = file, .cookie = &scene});
    name[0] = file[0] = '?';
    const mid_id id = sight_bare(&scene, klass);
    for (int step = 0; step < 3; step++) {
        const mid_method_info info = info_of(scene.registry, id);
        assert_int_equal(info.state, step < 2 ? MID_LIVE : MID_UNLOADED);
        assert_int_equal(info.klass, klass);
        assert_string_equal(info.class_name, "Shop");
        assert_string_equal(info.source_file, "shop.lua");
        assert_string_equal(info.loader_name, "plugins");
        assert_ptr_equal(info.cookie, &scene);
        if (step == 1)
            assert_ok(mid_loader_unload(scene.registry, loader));
        collect_all(scene.registry);
    }
    flush(scene.registry, scene.agent);
    collect_all(scene.registry);
    assert_int_equal(state_of(scene.registry, id), MID_STALE);
    assert_int_equal(stats_of(scene.registry).freed_classes, 1);
    destroy(scene.registry);
}

TEST(it_takes_methods_and_an_unload_before_its_adoption)
{
    struct scene scene = stepped_scene(8);
    const mid_class first = sight_class(scene.registry, (mid_class_def){.name = "First"});
    const mid_class second = sight_class(scene.registry, (mid_class_def){0});
    assert_ok(mid_class_unload(scene.registry, second));
    assert_int_equal(mid_class_unload(scene.registry, second), MID_E_UNLOADED);
    mid_id id;
    const mid_method_def method = {.handle = 5, .name = "run"};
    assert_ok(mid_class_add_methods(scene.registry, first, &method, 1, sizeof method, &id));
    collect_all(scene.registry);
    assert_string_equal(info_of(scene.registry, id).class_name, "First");
    assert_int_equal(stats_of(scene.registry).live_classes, 2);
    assert_int_equal(stats_of(scene.registry).freed_classes, 1);
    destroy(scene.registry);
}

TEST(the_reserve_has_a_quarter_as_many_classes_and_is_refilled)
{
    struct scene scene = stepped_scene(16);
    mid_class klass;
    for (unsigned round = 1; round <= 100; round++) {
        for (int i = 0; i < 4; i++)
            assert_ok(mid_class_unload(scene.registry,
                                       sight_class(scene.registry, (mid_class_def){.name = "C"})));
        assert_int_equal(try_sight_class(scene.registry, (mid_class_def){0}, &klass),
                         MID_E_NO_MEMORY);
        collect_all(scene.registry);
        assert_int_equal(stats_of(scene.registry).failed_sightings, round);
    }
    assert_int_equal(stats_of(scene.registry).freed_classes, 400);
    destroy(scene.registry);
}

TEST(names_stay_in_place_behind_a_closed_gate)
{
    struct scene scene = stepped_scene(4);
    const mid_agent keeper = attach_without_callback(scene.registry);
    const uint64_t before = memory_of(scene.registry).by_tag[MID_TAG_SYMBOLS];
    const mid_class klass = sight_class(scene.registry, (mid_class_def){.name = "Kept"});
    const char *name = info_of(scene.registry, sight_bare(&scene, klass)).class_name;
    assert_ok(mid_class_unload(scene.registry, klass));
    for (int i = 0; i < 100; i++) {
        collect_all(scene.registry);
        mid_class_unload(scene.registry, sight_class(scene.registry, (mid_class_def){.name = "C"}));
    }
    assert_string_equal(name, "Kept");
    assert_ok(mid_agent_detach(scene.registry, keeper));
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    collect_all(scene.registry);
    assert_int_equal(memory_of(scene.registry).by_tag[MID_TAG_SYMBOLS], before);
    destroy(scene.registry);
}

TEST(bad_calls_are_refused)
{
    mid_registry *registry = create_stepped(0);
    mid_class klass;
    mid_loader loader;
    assert_int_equal(try_sight_class(registry, (mid_class_def){0}, &klass), MID_E_NO_MEMORY);
    assert_ok(mid_registry_reserve(registry, 4, 0));
    assert_int_equal(try_sight_class(registry, (mid_class_def){.loader = 7}, &klass),
                     MID_E_INVALID);
    assert_ok(mid_loader_register(registry, NULL, &loader));
    assert_ok(mid_loader_unload(registry, loader));
    assert_int_equal(try_sight_class(registry, (mid_class_def){.loader = loader}, &klass),
                     MID_E_UNLOADED);
    static char name[MID_MAX_NAME_BYTES + 2];
    memset(name, 'a', sizeof name - 1);
    assert_int_equal(try_sight_class(registry, (mid_class_def){.name = name}, &klass), MID_E_LIMIT);
    assert_int_equal(try_sight_class(registry, (mid_class_def){.name = name + 1}, &klass),
                     MID_E_NO_MEMORY);

    const mid_class_def def = {.size = sizeof def};
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_int_equal(mid_class_sight(&section, NULL, &klass), MID_E_ARGUMENT);
    assert_int_equal(mid_class_sight(&section, &def, NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_class_sight(&section, &(mid_class_def){0}, &klass), MID_E_ARGUMENT);
    mid_read_end(&section);
    assert_int_equal(mid_class_sight(&section, &def, &klass), MID_E_ARGUMENT);
    assert_int_equal(mid_class_sight(NULL, &def, &klass), MID_E_ARGUMENT);
    assert_int_equal(stats_of(registry).live_classes, 0);
    destroy(registry);
}

TEST(a_fork_unloads_a_newborn_class_and_leaves_the_spare_ones)
{
    struct scene scene = stepped_scene(16);
    const mid_class klass = sight_class(scene.registry, (mid_class_def){0});
    const mid_id id = sight_bare(&scene, klass);
    assert_ok(mid_class_unload(scene.registry, klass));
    const pid_t child = fork();
    if (child == 0) {
        const bool was_unloaded = info_of(scene.registry, id).state == MID_UNLOADED;
        collect_all(scene.registry);
        sight_bare(&scene, sight_class(scene.registry, (mid_class_def){0}));
        const mid_stats stats = stats_of(scene.registry);
        _exit(was_unloaded && stats.live_classes == 2 && stats.unloaded_classes == 1 ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    destroy(scene.registry);
}

RUN_TESTS(cmocka_unit_test(it_has_its_names_at_once_and_after_its_unload),
          cmocka_unit_test(it_takes_methods_and_an_unload_before_its_adoption),
          cmocka_unit_test(the_reserve_has_a_quarter_as_many_classes_and_is_refilled),
          cmocka_unit_test(names_stay_in_place_behind_a_closed_gate),
          cmocka_unit_test(bad_calls_are_refused),
          cmocka_unit_test(a_fork_unloads_a_newborn_class_and_leaves_the_spare_ones))

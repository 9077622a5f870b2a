/* mid_capture_method(): what it accepts, and when it takes a method for one that it knows. */
#include "sightings.h"

TEST(a_sighted_method_is_found_before_and_after_its_adoption)
{
    struct scene scene = stepped_scene(4);
    mid_id id = sight(&scene, 10, "pay"), found;
    for (int adopted = 0; adopted < 2; adopted++) {
        assert_resolves(scene.registry, id, MID_LIVE, sighting_in(scene.klass, 10, "pay"));
        assert_string_equal(name_of(scene.registry, id), "pay");
        assert_int_equal(capture(scene.registry, scene.agent, 10), id);
        assert_int_equal(capture(scene.registry, scene.agent, 11), 0);
        assert_int_equal(sight(&scene, 10, "pay"), id);
        assert_int_equal(state_of(scene.registry, id + 1), MID_INVALID);
        collect_all(scene.registry);
    }
    assert_ok(mid_method_find(scene.registry, 10, &found));
    assert_int_equal(found, id);
    mid_stats stats = stats_of(scene.registry);
    assert_int_equal(stats.sighted_methods, 1);
    assert_int_equal(stats.live_methods, 1);
    assert_int_equal(stats.live_blocks, 1);
    destroy(scene.registry);
}

TEST(a_new_loader_or_empty_class_leaves_the_adoption_to_a_call_with_methods)
{
    struct scene scene = stepped_scene(4);
    const mid_id earlier = sight(&scene, 10, "pay");
    collect_all(scene.registry);
    sight(&scene, 10, "refund");
    mid_loader loader;
    assert_ok(mid_loader_register(scene.registry, "plugins", &loader));
    load_empty(scene.registry, loader);
    assert_int_equal(state_of(scene.registry, earlier), MID_LIVE);

    const mid_method_def method = {.handle = 11, .name = "ship", .signature = "()V"};
    mid_class klass;
    assert_ok(mid_class_register(scene.registry, &(mid_class_def){.size = sizeof(mid_class_def)},
                                 &method, 1, sizeof method, NULL, &klass));
    assert_int_equal(state_of(scene.registry, earlier), MID_UNLOADED);
    destroy(scene.registry);
}

static void assert_refused(const mid_section *section, const mid_sighting *sighting,
                           mid_status status)
{
    mid_id id = 1;
    assert_int_equal(mid_capture_method(section, sighting, &id), status);
    assert_int_equal(id, 0);
}

TEST(bad_arguments_are_refused)
{
    struct scene scene = stepped_scene(4);
    const mid_sighting good = sighting_in(scene.klass, 10, "pay");
    mid_section section = begin(scene.registry, MID_NO_AGENT);
    assert_refused(&section, &good, MID_E_ARGUMENT);
    mid_read_end(&section);
    assert_refused(&section, &good, MID_E_ARGUMENT);
    assert_refused(NULL, &good, MID_E_ARGUMENT);

    section = begin(scene.registry, scene.agent);
    assert_refused(&section, NULL, MID_E_ARGUMENT);
    assert_int_equal(mid_capture_method(&section, &good, NULL), MID_E_ARGUMENT);
    mid_sighting bad[] = {good, good, good, good};
    bad[0].size = 0;
    bad[1].size = offsetof(mid_sighting, line_count);
    bad[2].handle = 0;
    bad[3].lines = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(&section, &bad[i], MID_E_ARGUMENT);
    assert_ok(mid_agent_detach(scene.registry, scene.agent));
    assert_refused(&section, &good, MID_E_DETACHED);
    mid_read_end(&section);

    mid_stats stats = stats_of(scene.registry);
    assert_int_equal(stats.sighted_methods + stats.failed_sightings, 0);
    destroy(scene.registry);
}

TEST(a_later_releases_sighting_is_accepted_unless_it_sets_a_new_field)
{
    struct scene scene = stepped_scene(4);
    struct {
        mid_sighting known;
        uint64_t unknown;
    } longer = {sighting_in(scene.klass, 10, "pay"), 1};
    longer.known.size = sizeof longer;
    mid_section section = begin(scene.registry, scene.agent);
    assert_refused(&section, &longer.known, MID_E_UNSUPPORTED);
    longer.unknown = 0;
    mid_id id;
    assert_ok(mid_capture_method(&section, &longer.known, &id));
    mid_read_end(&section);
    assert_resolves(scene.registry, id, MID_LIVE, longer.known);
    destroy(scene.registry);
}

TEST(the_class_must_be_live)
{
    struct scene scene = stepped_scene(4);
    mid_loader loader;
    mid_id id;
    assert_ok(mid_loader_register(scene.registry, NULL, &loader));
    mid_class in_loader = load_empty(scene.registry, loader);
    const mid_class invalid[] = {0, UINT64_MAX, loader, sight(&scene, 10, "pay")};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(try_sight(&scene, sighting_in(invalid[i], 10, "pay"), &id), MID_E_INVALID);

    assert_ok(mid_class_unload(scene.registry, scene.klass));
    assert_ok(mid_loader_unload(scene.registry, loader));
    for (int recycled = 0; recycled < 2; recycled++) {
        assert_int_equal(try_sight(&scene, sighting_in(scene.klass, 10, "pay"), &id),
                         MID_E_UNLOADED);
        assert_int_equal(try_sight(&scene, sighting_in(in_loader, 11, "pay"), &id), MID_E_UNLOADED);
        collect_all(scene.registry);
        load_empty(scene.registry, MID_NO_LOADER);
    }
    assert_int_equal(stats_of(scene.registry).sighted_methods, 1);
    destroy(scene.registry);
}

TEST(absent_strings_are_empty_or_those_of_the_class)
{
    struct scene scene = stepped_scene(4);
    mid_class klass = load(scene.registry, 20).klass;
    mid_sighting bare = {.size = sizeof bare, .handle = 10, .klass = klass};
    mid_sighting spelled = bare;
    spelled.name = spelled.signature = "";
    spelled.class_name = "C20";
    spelled.source_file = "C.java";
    mid_id id = sight_as(&scene, bare);
    assert_resolves(scene.registry, id, MID_LIVE, spelled);
    assert_null(info_of(scene.registry, id).lines);
    assert_int_equal(sight_as(&scene, spelled), id);
    destroy(scene.registry);
}

TEST(each_string_may_have_65535_bytes_and_no_more)
{
    static char too_long[MID_MAX_NAME_BYTES + 2];
    memset(too_long, 'x', MID_MAX_NAME_BYTES + 1);
    struct scene scene = stepped_scene(1);
    assert_ok(mid_registry_reserve(scene.registry, 1, (size_t)4 * MID_MAX_NAME_BYTES + 16));
    mid_sighting longest = sighting_in(scene.klass, 10, NULL);
    const char **strings[] = {&longest.name, &longest.signature, &longest.class_name,
                              &longest.source_file};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = too_long + 1;
    longest.modifiers = UINT32_MAX;

    mid_id id;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        --*strings[i];
        assert_int_equal(try_sight(&scene, longest, &id), MID_E_LIMIT);
        ++*strings[i];
    }
    mid_sighting many_lines = longest;
    many_lines.line_count = MID_MAX_BLOCK_BYTES / sizeof(mid_line) + 1;
    assert_int_equal(try_sight(&scene, many_lines, &id), MID_E_LIMIT);

    id = sight_as(&scene, longest);
    assert_resolves(scene.registry, id, MID_LIVE, longest);
    collect_all(scene.registry);
    assert_resolves(scene.registry, id, MID_LIVE, longest);
    assert_int_equal(sight_as(&scene, longest), id);
    destroy(scene.registry);
}

static void assert_replaces(const struct scene *scene, mid_sighting old, mid_sighting new,
                            bool old_is_adopted)
{
    uint64_t replaced = stats_of(scene->registry).replaced_methods;
    mid_id old_id = sight_as(scene, old);
    if (old_is_adopted)
        collect_all(scene->registry);
    mid_id new_id = sight_as(scene, new);
    assert_int_equal(sight_as(scene, new), new_id);
    assert_int_equal(stats_of(scene->registry).replaced_methods, replaced + 1);
    assert_resolves(scene->registry, old_id, MID_UNLOADED, old);
    assert_resolves(scene->registry, new_id, MID_LIVE, new);
    assert_int_equal(capture(scene->registry, scene->agent, new.handle), new_id);
    assert_ok(mid_method_retire(scene->registry, new_id));
    collect_all(scene->registry);
}

TEST(a_reused_handle_is_told_by_any_one_field)
{
    struct scene scene = stepped_scene(4);
    const mid_sighting first = sighting_in(scene.klass, 10, "pay");
    mid_sighting others[10];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i] = first;
    others[0].klass = load_empty(scene.registry, MID_NO_LOADER);
    others[1].class_name = "Shop2";
    others[2].source_file = "Shop.kt";
    others[3].name = "pa";
    others[4].signature = "()I";
    others[5].modifiers |= 1U << 31;
    others[6].line_count = 1;
    others[7].line_count = 0;
    others[8].lines = (const mid_line[]){{0, 10}, {4, 12}};
    others[9].lines = (const mid_line[]){{0, 10}, {5, 11}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        for (int adopted = 0; adopted < 2; adopted++) {
            assert_replaces(&scene, first, others[i], adopted);
            assert_replaces(&scene, others[i], first, adopted);
        }
    }
    destroy(scene.registry);
}

TEST(a_handle_that_goes_back_to_its_first_method_ends_up_naming_that)
{
    for (int adopted = 0; adopted < 2; adopted++) {
        struct scene scene = stepped_scene(4);
        sight(&scene, 10, "pay");
        if (adopted)
            collect_all(scene.registry);
        mid_id between = sight(&scene, 10, "refund"), last = sight(&scene, 10, "pay");
        assert_int_equal(sight(&scene, 10, "pay"), last);
        collect_all(scene.registry);
        assert_string_equal(name_of(scene.registry, capture(scene.registry, scene.agent, 10)),
                            "pay");
        assert_int_equal(state_of(scene.registry, last), MID_LIVE);
        assert_int_equal(state_of(scene.registry, between), MID_UNLOADED);
        destroy(scene.registry);
    }
}

TEST(a_method_whose_class_unloads_before_its_adoption_takes_no_handle)
{
    struct scene scene = stepped_scene(4);
    struct loaded loaded = load(scene.registry, 10);
    mid_id id = sight(&scene, 10, "pay");
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    assert_int_equal(state_of(scene.registry, id), MID_UNLOADED);
    assert_int_equal(capture(scene.registry, scene.agent, 10), loaded.ids[0]);
    destroy(scene.registry);
}

TEST(sighted_and_registered_methods_know_and_replace_each_other)
{
    struct scene scene = stepped_scene(4);
    struct loaded loaded = load(scene.registry, 10);
    mid_method_info info = info_of(scene.registry, loaded.ids[0]);
    mid_sighting same = {
        sizeof same, 10, loaded.klass, NULL, NULL, info.name, info.signature, info.lines, 2, 1, 0};
    assert_int_equal(sight_as(&scene, same), loaded.ids[0]);

    mid_id id = sight_as(&scene, sighting_in(loaded.klass, 11, "pay")), kept;
    assert_ok(mid_class_add_absent_methods(scene.registry, loaded.klass,
                                           &(mid_method_def){.handle = 11}, 1,
                                           sizeof(mid_method_def), &kept));
    assert_int_equal(kept, id);
    assert_int_equal(state_of(scene.registry, loaded.ids[1]), MID_UNLOADED);

    mid_id newborn = sight(&scene, 20, "pay");
    loaded = load(scene.registry, 20);
    collect_all(scene.registry);
    assert_int_equal(state_of(scene.registry, newborn), MID_UNLOADED);
    assert_int_equal(capture(scene.registry, scene.agent, 20), loaded.ids[0]);
    destroy(scene.registry);
}

/* Far more newborns than were reserved for cannot all be found. tests/races has real races. */
static mid_handle make_twins(const struct scene *scene, mid_id twins[2])
{
    assert_ok(mid_registry_reserve(scene->registry, 64, 1 << 16));
    mid_handle handle = 0;
    do {
        twins[0] = sight(scene, ++handle, "pay");
        twins[1] = sight(scene, handle, "pay");
    } while (twins[0] == twins[1]);
    collect_all(scene->registry);
    for (int i = 0; i < 2; i++)
        assert_resolves(scene->registry, twins[i], MID_LIVE,
                        sighting_in(scene->klass, handle, "pay"));
    return handle;
}

TEST(two_ids_of_one_method_end_together)
{
    enum {
        RETIRE,
        REPLACE,
        REBIND,
        WAYS
    };
    for (int way = 0; way < 2 * WAYS; way++) {
        struct scene scene = stepped_scene(1);
        mid_id twins[2], found;
        mid_handle handle = make_twins(&scene, twins);
        mid_id chosen = twins[way % 2], other = twins[1 - way % 2], heir = 0;
        if (way / 2 == RETIRE)
            assert_ok(mid_method_retire(scene.registry, chosen));
        else if (way / 2 == REPLACE)
            heir = sight(&scene, handle, "refund");
        else
            assert_ok(mid_method_rebind(scene.registry, chosen, 9999));
        mid_method_find(scene.registry, handle, &found);
        assert_int_equal(found, heir);
        assert_int_equal(handle_of(scene.registry, chosen), way / 2 == REBIND ? 9999 : 0);
        assert_int_equal(state_of(scene.registry, other), MID_UNLOADED);
        destroy(scene.registry);
    }
}

RUN_TESTS(cmocka_unit_test(a_sighted_method_is_found_before_and_after_its_adoption),
          cmocka_unit_test(a_new_loader_or_empty_class_leaves_the_adoption_to_a_call_with_methods),
          cmocka_unit_test(bad_arguments_are_refused),
          cmocka_unit_test(a_later_releases_sighting_is_accepted_unless_it_sets_a_new_field),
          cmocka_unit_test(the_class_must_be_live),
          cmocka_unit_test(absent_strings_are_empty_or_those_of_the_class),
          cmocka_unit_test(each_string_may_have_65535_bytes_and_no_more),
          cmocka_unit_test(a_reused_handle_is_told_by_any_one_field),
          cmocka_unit_test(a_handle_that_goes_back_to_its_first_method_ends_up_naming_that),
          cmocka_unit_test(a_method_whose_class_unloads_before_its_adoption_takes_no_handle),
          cmocka_unit_test(sighted_and_registered_methods_know_and_replace_each_other),
          cmocka_unit_test(two_ids_of_one_method_end_together))

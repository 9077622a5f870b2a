/* The memory that first sight takes from: setting it aside, running out, and the refill. */
#include "api/registry.h"
#include "sightings.h"

#include <unistd.h>

#define DEEPEST_STACK 2048

TEST(a_reserve_has_limits)
{
    mid_registry *registry =
        create_with((mid_registry_options){.flags = MID_HOST_COLLECTS, .max_blocks = 100});
    uint64_t bytes = stats_of(registry).total_bytes;
    assert_int_equal(mid_registry_reserve(NULL, 1, 0), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_reserve(registry, 0, 100), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_reserve(registry, MID_MAX_BLOCK_METHODS + 1, 0), MID_E_LIMIT);
    assert_int_equal(mid_registry_reserve(registry, 1, MID_MAX_BLOCK_BYTES + 1), MID_E_LIMIT);
    assert_int_equal(mid_registry_reserve(registry, 51, 0), MID_E_LIMIT);
    assert_int_equal(stats_of(registry).total_bytes, bytes);
    assert_ok(mid_registry_reserve(registry, 50, 0));
    assert_int_equal(stats_of(registry).live_bytes, 0);
    destroy(registry);
}

TEST(with_no_reserve_only_known_methods_are_captured)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    struct scene scene = {registry, attach_holder(registry), 0};
    mid_id known = load_one(registry, NULL, &(mid_method_def){.handle = 10}, &scene.klass), id;
    assert_int_equal(try_sight(&scene, sighting_in(scene.klass, 11, "pay"), &id), MID_E_NO_MEMORY);
    assert_int_equal(
        sight_as(&scene, (mid_sighting){sizeof(mid_sighting), 10, .klass = scene.klass}), known);
    collect(registry);
    assert_int_equal(stats_of(registry).failed_sightings, 1);
    destroy(registry);
}

static void sight_deepest_stack(const struct scene *scene, mid_handle first_handle)
{
    static mid_sighting frames[DEEPEST_STACK];
    static mid_id ids[DEEPEST_STACK];
    static char names[DEEPEST_STACK][33];
    for (size_t i = 0; i < DEEPEST_STACK; i++) {
        /* With the rest, exactly SIGHTING_BYTES. */
        snprintf(names[i], sizeof names[i], "%032zu", i);
        frames[i] =
            sighting_in(load_empty(scene->registry, MID_NO_LOADER), first_handle + i, names[i]);
    }
    mid_section section = begin(scene->registry, scene->agent);
    for (size_t i = 0; i < DEEPEST_STACK; i++)
        assert_ok(mid_capture_method(&section, &frames[i], &ids[i]));
    mid_read_end(&section);
    for (size_t i = 0; i < DEEPEST_STACK; i++) {
        assert_resolves(scene->registry, ids[i], MID_LIVE, frames[i]);
        assert_int_equal(capture(scene->registry, scene->agent, first_handle + i), ids[i]);
    }
    collect_all(scene->registry);
}

TEST(one_section_can_bring_2048_methods_of_2048_classes_again_and_again)
{
    struct scene scene = stepped_scene(DEEPEST_STACK);
    for (mid_handle stack = 1; stack <= 3; stack++)
        sight_deepest_stack(&scene, stack * DEEPEST_STACK);
    assert_int_equal(stats_of(scene.registry).live_methods, 3 * DEEPEST_STACK);
    destroy(scene.registry);
}

TEST(a_raised_reserve_is_as_good_as_a_first_and_is_never_lowered)
{
    struct scene scene = stepped_scene(1);
    mid_id early = sight(&scene, 1, "pay");
    for (uint32_t methods = 2; methods <= DEEPEST_STACK; methods += 62)
        assert_ok(mid_registry_reserve(scene.registry, methods, methods * SIGHTING_BYTES));
    assert_ok(mid_registry_reserve(scene.registry, 1, 0));
    sight_deepest_stack(&scene, DEEPEST_STACK);
    assert_int_equal(sight(&scene, 1, "pay"), early);
    destroy(scene.registry);
}

/* Returns the handle that failed. */
static mid_handle exhaust(const struct scene *scene, mid_handle handle)
{
    mid_id id;
    mid_status status;
    while ((status = try_sight(scene, sighting_in(scene->klass, handle, "pay"), &id)) == MID_OK)
        handle++;
    assert_int_equal(status, MID_E_NO_MEMORY);
    return handle;
}

static void count_wake(void *wakes)
{
    ++*(int *)wakes;
}

TEST(running_out_of_bytes_or_of_blocks_is_counted_and_wakes_the_host)
{
    for (size_t bytes = SIGHTING_BYTES * 4; bytes < 1 << 20; bytes <<= 8) {
        int wakes = 0;
        struct scene scene =
            scene_in(create_with((mid_registry_options){
                         .flags = MID_HOST_COLLECTS, .on_work = count_wake, .context = &wakes}),
                     4);
        assert_ok(mid_registry_reserve(scene.registry, 4, bytes));
        mid_handle next = 1;
        for (int round = 1; round <= 3; round++) {
            collect_all(scene.registry);
            wakes = 0;
            mid_handle first = next;
            next = exhaust(&scene, first);
            assert_true(next >= first + 4);
            assert_int_equal(wakes, 1);
            assert_int_equal(capture(scene.registry, scene.agent, next), 0);
            assert_int_equal(handle_of(scene.registry, sight(&scene, first, "pay")), first);
            assert_int_equal(stats_of(scene.registry).failed_sightings, round);
        }
        assert_int_equal(stats_of(scene.registry).live_methods, next - 1);
        destroy(scene.registry);
    }
}

TEST(the_collectors_thread_refills_it_with_no_other_call)
{
    struct scene scene = scene_in(create_with((mid_registry_options){0}), 2);
    mid_id id;
    for (mid_handle handle = 1; handle <= 100; handle++)
        assert_eventually(try_sight(&scene, sighting_in(scene.klass, handle, "pay"), &id) ==
                          MID_OK);
    assert_int_equal(stats_of(scene.registry).live_methods, 100);
    destroy(scene.registry);
}

/* A few new methods do not wake a collector that has just had some. It must come by itself. */
TEST(a_trickle_of_methods_is_adopted_too)
{
    struct scene scene = scene_in(create_with((mid_registry_options){0}), DEEPEST_STACK);
    for (mid_handle handle = 1; handle <= 3; handle++) {
        sight(&scene, handle, "pay");
        assert_eventually(!scene.registry->view.nursery.newborns);
        usleep(20 * 1000); /* past its naps, and into its wait */
    }
    destroy(scene.registry);
}

static void assert_only_the_second_method_wakes(mid_handle handle, const char *name)
{
    int wakes = 0;
    struct scene scene =
        scene_in(create_with((mid_registry_options){
                     .flags = MID_HOST_COLLECTS, .on_work = count_wake, .context = &wakes}),
                 DEEPEST_STACK);
    collect_all(scene.registry);
    wakes = 0;
    scene.registry->view.nursery.doorbell->slack = 40;
    sight(&scene, 1, "pay");
    assert_int_equal(wakes, 0);
    sight(&scene, handle, name);
    assert_int_equal(wakes, 1);
    destroy(scene.registry);
}

TEST(a_large_method_uses_up_the_slack_that_a_small_one_leaves)
{
    static char name[20000];
    assert_only_the_second_method_wakes(2, memset(name, 'x', sizeof name - 1));
}

TEST(a_reused_handle_gets_no_slack)
{
    assert_only_the_second_method_wakes(1, "refund");
}

TEST(a_method_larger_than_the_reserve_spoils_it_for_no_other)
{
    static char name[1000];
    memset(name, 'x', sizeof name - 1);
    struct scene scene = stepped_scene(1);
    mid_id id;
    assert_int_equal(try_sight(&scene, sighting_in(scene.klass, 10, name), &id), MID_E_NO_MEMORY);
    assert_string_equal(name_of(scene.registry, sight(&scene, 11, "pay")), "pay");
    destroy(scene.registry);
}

TEST(in_a_full_registry_the_collector_rests_and_refills_when_blocks_are_freed)
{
    int wakes = 0;
    struct scene scene =
        scene_in(create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                                    .on_work = count_wake,
                                                    .context = &wakes,
                                                    .max_blocks = 4}),
                 1);
    struct loaded others[3];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i] = load(scene.registry, 1000 * (i + 1));
    assert_int_equal(mid_registry_reserve(scene.registry, 2, 1000), MID_E_LIMIT);
    mid_handle failed = exhaust(&scene, 1);
    collect_all(scene.registry);
    wakes = 0;
    assert_int_equal(exhaust(&scene, failed), failed);
    assert_int_equal(wakes, 1);

    assert_ok(mid_class_unload(scene.registry, others[0].klass));
    collect_all(scene.registry);
    assert_true(exhaust(&scene, failed) > failed);
    destroy(scene.registry);
}

RUN_TESTS(
    cmocka_unit_test(a_reserve_has_limits),
    cmocka_unit_test(with_no_reserve_only_known_methods_are_captured),
    cmocka_unit_test(one_section_can_bring_2048_methods_of_2048_classes_again_and_again),
    cmocka_unit_test(a_raised_reserve_is_as_good_as_a_first_and_is_never_lowered),
    cmocka_unit_test(running_out_of_bytes_or_of_blocks_is_counted_and_wakes_the_host),
    cmocka_unit_test(the_collectors_thread_refills_it_with_no_other_call),
    cmocka_unit_test(a_trickle_of_methods_is_adopted_too),
    cmocka_unit_test(a_large_method_uses_up_the_slack_that_a_small_one_leaves),
    cmocka_unit_test(a_reused_handle_gets_no_slack),
    cmocka_unit_test(a_method_larger_than_the_reserve_spoils_it_for_no_other),
    cmocka_unit_test(in_a_full_registry_the_collector_rests_and_refills_when_blocks_are_freed))

/*
 * A first sight that is stopped after each of its instructions, and the collector likewise.
 * Usage: test_first_sight [PATTERN], which stress/mutants uses to run one test.
 */
#include "sightings.h"
#include "stepper.h"

#include "api/registry.h"
#include "runtime/adopt.h"
#include "runtime/reserve.h"

#include <sys/mman.h>

static struct scene scene;
static int wakes, notices, announced_methods;

/* The call that is stepped, and what the interruption has sighted or captured. */
static struct {
    mid_section section;
    mid_sighting sighting;
    mid_status status;
    mid_id id;
} stepped;
static mid_id rival, earlier;
static mid_class other_class;

static void count_wake(void *context)
{
    (void)context;
    wakes++;
}

static void on_notice(void *context, mid_class klass, void *cookie)
{
    (void)context, (void)cookie;
    notices += klass == scene.klass;
}

static mid_answer on_unload(void *context, const mid_unloaded_block *block)
{
    announced_methods += (int)block->count;
    return mid_hold_if_captured(context, block);
}

static void set_scene(void)
{
    scene.registry = create_with((mid_registry_options){
        .flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS,
        .readers = 4,
        .on_metadata_free = on_notice,
        .on_work = count_wake,
        .max_blocks = 64,
    });
    assert_ok(mid_registry_reserve(scene.registry, 4, 4 * SIGHTING_BYTES));
    scene.agent = attach(scene.registry, "holder", on_unload, NULL);
    scene.klass = load_empty(scene.registry, MID_NO_LOADER);
    other_class = load_empty(scene.registry, MID_NO_LOADER);
    stepped.sighting = sighting_in(scene.klass, 10, "pay");
    notices = announced_methods = 0;
}

static void sight_stepped(void)
{
    stepped.status = mid_capture_method(&stepped.section, &stepped.sighting, &stepped.id);
}

static void unload_and_free_everything(void)
{
    mid_class_unload(scene.registry, scene.klass);
    mid_class_unload(scene.registry, other_class);
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    collect_all(scene.registry);
    mid_stats stats = stats_of(scene.registry);
    assert_int_equal(notices, 1);
    assert_int_equal(stats.freed_methods, stats.sighted_methods);
    assert_int_equal(announced_methods, stats.sighted_methods);
    assert_int_equal(stats.live_bytes + stats.unloaded_bytes + stats.stale_bytes, 0);
}

static struct staging {
    void (*prepare)(void); /* optional */
    void (*call)(void);
    void (*interruption)(void);
    void (*check)(void);
} staged;

static void check_and_finish(void)
{
    mid_read_end(&stepped.section);
    staged.check();
    unload_and_free_everything();
}

static void stage(struct staging staging)
{
    staged = staging;
    set_scene();
    if (staged.prepare)
        staged.prepare();
    stepped.section = begin(scene.registry, scene.agent);
    assert_true(interrupt_everywhere(staged.call, staged.interruption, check_and_finish) > 30);
    mid_read_end(&stepped.section);
    destroy(scene.registry);
}

/* A counter that the children share with this process. */
static int *shared_counter(void)
{
    int *counter =
        mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(counter != MAP_FAILED);
    return counter;
}

static void open_a_block(void)
{
    earlier = sight(&scene, 9, "first");
    collect_all(scene.registry);
}

static void assert_stepped_is(mid_state state)
{
    assert_ok(stepped.status);
    assert_resolves(scene.registry, stepped.id, state, stepped.sighting);
}

static void assert_stepped_is_live(void)
{
    for (int adopted = 0; adopted < 2; adopted++) {
        assert_stepped_is(MID_LIVE);
        assert_int_equal(capture(scene.registry, scene.agent, 10), stepped.id);
        collect_all(scene.registry);
        flush(scene.registry, scene.agent);
    }
}

static int *twins;

static void sight_the_same(void)
{
    rival = sight(&scene, 10, "pay");
}

static void check_twins(void)
{
    *twins += rival != stepped.id;
    collect_all(scene.registry);
    assert_stepped_is(MID_LIVE);
    assert_resolves(scene.registry, rival, MID_LIVE, stepped.sighting);
    assert_ok(mid_method_retire(scene.registry, rival));
    assert_stepped_is(MID_UNLOADED);
}

TEST(both_that_race_for_a_handle_get_a_live_id)
{
    twins = shared_counter();
    stage((struct staging){NULL, sight_stepped, sight_the_same, check_twins});
    assert_true(*twins > 0);
}

static mid_sighting rivals_sighting;

static void sight_a_neighbour(void)
{
    rival = sight_as(&scene, rivals_sighting = sighting_in(scene.klass, 11, "a longer name"));
    /* Its call has returned, so it must not be pending. */
    assert_ok(mid_method_rebind(scene.registry, rival, 11));
}

static void sight_in_another_class(void)
{
    rival = sight_as(&scene, rivals_sighting = sighting_in(other_class, 11, "a longer name"));
}

static void check_both(void)
{
    assert_stepped_is_live();
    assert_resolves(scene.registry, rival, MID_LIVE, rivals_sighting);
}

TEST(two_methods_never_share_a_slot)
{
    stage((struct staging){open_a_block, sight_stepped, sight_a_neighbour, check_both});
}

TEST(two_classes_never_share_a_spare_block_or_bytes_of_the_arena)
{
    stage((struct staging){NULL, sight_stepped, sight_in_another_class, check_both});
}

static void unload_and_collect(void)
{
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    mid_collect(scene.registry);
    stats_of(scene.registry);
}

static void check_unloaded(void)
{
    assert_int_equal(capture(scene.registry, scene.agent, 10), 0);
    if (stepped.status == MID_E_UNLOADED)
        return;
    assert_stepped_is(MID_UNLOADED);
    collect_all(scene.registry);
    assert_stepped_is(MID_UNLOADED);
}

TEST(an_unload_refuses_the_method_or_takes_it_along)
{
    stage((struct staging){NULL, sight_stepped, unload_and_collect, check_unloaded});
}

static mid_loader loader;
static mid_class stepped_class, rival_class;
static atomic_int last_notices;

static void count_last_notice(void *context, mid_class klass, void *cookie)
{
    (void)context, (void)klass, (void)cookie;
    last_notices++;
}

static void register_a_loader(void)
{
    assert_ok(mid_loader_register(scene.registry, "plugins", &loader));
    assert_ok(mid_registry_reserve(scene.registry, 8, 8 * SIGHTING_BYTES));
}

static mid_status sight_class(const char *name, mid_class *klass)
{
    const mid_class_def def = {
        .size = sizeof def, .loader = loader, .name = name, .on_names_free = count_last_notice};
    return mid_class_sight(&stepped.section, &def, klass);
}

static void sight_stepped_class(void)
{
    stepped.status = sight_class("Stepped", &stepped_class);
}

static void unload_the_loader_and_reuse_its_record(void)
{
    mid_loader successor;
    assert_ok(mid_loader_unload(scene.registry, loader));
    mid_collect(scene.registry);
    assert_ok(mid_loader_register(scene.registry, "successor", &successor));
}

static void check_class_went_with_its_loader(void)
{
    collect_all(scene.registry);
    assert_true(stepped.status == MID_OK || stepped.status == MID_E_UNLOADED);
    assert_int_equal(last_notices, stepped.status == MID_OK);
    assert_int_equal(stats_of(scene.registry).live_classes, 2);
    assert_int_equal(stats_of(scene.registry).live_loaders, 1);
}

TEST(a_loaders_unload_refuses_a_new_class_or_takes_it_along)
{
    last_notices = 0;
    stage((struct staging){register_a_loader, sight_stepped_class,
                           unload_the_loader_and_reuse_its_record,
                           check_class_went_with_its_loader});
}

static void sight_a_rival_class(void)
{
    assert_ok(sight_class("Rival", &rival_class));
}

static void assert_class_is_named(mid_class klass, const char *name)
{
    const mid_id id =
        sight_as(&scene, (mid_sighting){.size = sizeof(mid_sighting), .handle = 1, .klass = klass});
    assert_string_equal(info_of(scene.registry, id).class_name, name);
}

static void check_both_classes(void)
{
    assert_ok(stepped.status);
    assert_class_is_named(stepped_class, "Stepped");
    assert_class_is_named(rival_class, "Rival");
    assert_ok(mid_loader_unload(scene.registry, loader));
}

TEST(a_spare_class_is_taken_once)
{
    stage((struct staging){register_a_loader, sight_stepped_class, sight_a_rival_class,
                           check_both_classes});
}

static void retire_the_blocks_last_method(void)
{
    assert_ok(mid_method_retire(scene.registry, earlier));
    mid_collect(scene.registry);
}

TEST(a_block_is_not_cleared_under_a_new_method)
{
    stage((struct staging){open_a_block, sight_stepped, retire_the_blocks_last_method,
                           assert_stepped_is_live});
}

static int *pending_ids;

static void use_the_id_early(void)
{
    /* IDs are predictable, so it may be met before its handle can be. */
    if (state_of(scene.registry, earlier + 1) == MID_LIVE)
        assert_resolves(scene.registry, earlier + 1, MID_LIVE, stepped.sighting);
    rival = capture(scene.registry, scene.agent, 10);
    if (!rival)
        return;
    assert_resolves(scene.registry, rival, MID_LIVE, stepped.sighting);
    assert_ok(mid_pin(scene.registry, scene.agent, rival));
    mid_status status = mid_method_rebind(scene.registry, rival, 10);
    assert_true(status == MID_OK || status == MID_E_PENDING);
    *pending_ids += status == MID_E_PENDING;
}

static void check_early_use(void)
{
    assert_stepped_is_live();
    if (rival)
        assert_ok(mid_unpin(scene.registry, scene.agent, stepped.id));
}

TEST(an_id_is_whole_when_another_thread_can_find_it)
{
    pending_ids = shared_counter();
    stage((struct staging){open_a_block, sight_stepped, use_the_id_early, check_early_use});
    assert_true(*pending_ids > 0);
}

static void sight_first(void)
{
    earlier = sight(&scene, 10, "pay");
}

static void adopt_one(void)
{
    midp_adopt_one(&scene.registry->runtime);
}

static void capture_stepped(void)
{
    stepped.status =
        mid_capture(&stepped.section, &stepped.sighting.handle, 1, sizeof(mid_handle), &stepped.id);
}

static void check_same_id(void)
{
    assert_int_equal(stepped.id, earlier);
}

TEST(a_lookup_does_not_miss_a_method_that_is_adopted_meanwhile)
{
    stage((struct staging){sight_first, capture_stepped, adopt_one, check_same_id});
}

static void sight_what_is_adopted_with_no_allocation(void)
{
    sight(&scene, 10, "makes room in the index");
    collect_all(scene.registry);
    scene.registry->runtime.symbols_may_move = false;
    sight_first();
}

static void repeat_and_replace(void)
{
    rival = sight(&scene, 10, "pay");
    stepped.sighting.name = "refund";
    sight_stepped();
}

static void check_replacement(void)
{
    assert_int_equal(rival, earlier);
    assert_int_equal(sight_as(&scene, stepped.sighting), stepped.id);
}

TEST(an_adoption_hides_neither_its_method_nor_the_next)
{
    stage((struct staging){sight_what_is_adopted_with_no_allocation, adopt_one, repeat_and_replace,
                           check_replacement});
}

static bool rests;

static void try_to_rest(void)
{
    rests = midp_collector_try_rest(&scene.registry->reclaim.collector);
}

static void wake_the_collector(void)
{
    midp_doorbell_answer(&scene.registry->base.doorbell);
    wakes = 0;
}

static void check_not_left_asleep(void)
{
    assert_true(!rests || wakes == 1);
}

TEST(a_collector_about_to_rest_sees_a_sighting_or_is_woken)
{
    stage((struct staging){wake_the_collector, try_to_rest, sight_first, check_not_left_asleep});
    stage((struct staging){wake_the_collector, sight_stepped, try_to_rest, check_not_left_asleep});
}

static bool share_a_record(mid_id id, mid_id other)
{
    return value_index(id) == value_index(other);
}

/* Returns an ID of the open block that the scene's class had. */
static mid_id free_an_open_block(void)
{
    scene = stepped_scene(1);
    mid_id id = sight(&scene, 1, "pay");
    assert_ok(mid_method_retire(scene.registry, id));
    collect_all(scene.registry);
    flush(scene.registry, scene.agent);
    collect_all(scene.registry);
    return id;
}

TEST(the_record_of_an_open_block_may_have_been_put_to_another_use)
{
    mid_id freed = free_an_open_block(), id = 0;
    for (mid_handle handle = 10; !share_a_record(id, freed); handle++) {
        id = sight_as(&scene, sighting_in(load_empty(scene.registry, 0), handle, "other"));
        collect_all(scene.registry);
    }
    assert_int_equal(info_of(scene.registry, sight(&scene, 2, "pay")).klass, scene.klass);
    destroy(scene.registry);

    freed = free_an_open_block();
    assert_ok(mid_class_add_methods(scene.registry, scene.klass, &(mid_method_def){.handle = 10}, 1,
                                    sizeof(mid_method_def), &id));
    assert_true(share_a_record(id, freed));
    assert_false(share_a_record(sight(&scene, 2, "pay"), id));
    destroy(scene.registry);
}

static void advance(size_t steps)
{
    struct lock *lock = &scene.registry->base.lock;
    midp_lock(lock);
    midp_collector_advance(&scene.registry->reclaim.collector, &(struct budget){lock, steps});
    midp_unlock(lock);
}

static void sight_until_refused(mid_handle *next)
{
    mid_id id;
    while (try_sight(&scene, sighting_in(scene.klass, *next, "pay"), &id) == MID_OK)
        ++*next;
}

TEST(sightings_that_never_pause_do_not_keep_the_collector_from_its_other_work)
{
    scene = stepped_scene(256);
    assert_ok(mid_class_unload(scene.registry, load(scene.registry, 1).klass));
    mid_handle next = 10;
    for (int turn = 0; turn < 8; turn++) {
        sight_until_refused(&next);
        advance(16);
    }
    assert_false(unloads_are_unswept(&scene.registry->view));
    destroy(scene.registry);
}

static void sight_as_the_next_arena_is_allocated(void *context, const mid_event *event)
{
    (void)context;
    if (event->kind == MID_EVENT_ALLOCATE && event->tag == MID_TAG_SYMBOLS && !rival)
        rival = sight(&scene, 99, "last");
}

TEST(an_arena_outlasts_a_newborn_that_came_just_before_its_end)
{
    scene = stepped_scene(16);
    for (mid_handle handle = 1; handle <= 16; handle++)
        sight(&scene, handle, "pay");
    attach_without_callback(scene.registry);
    rival = 0;
    assert_ok(
        mid_events_start(scene.registry, sight_as_the_next_arena_is_allocated, NULL, 0, NULL, 0));
    collect_all(scene.registry);
    assert_string_equal(name_of(scene.registry, rival), "last");
    destroy(scene.registry);
}

TEST(and_the_readers_of_symbols_that_have_left_it)
{
    scene = stepped_scene(64);
    mid_handle next = 1;
    sight_until_refused(&next);
    struct runtime *runtime = &scene.registry->runtime;
    midp_lock(runtime->lock);
    assert_ok(midp_reserve_refill(runtime, &(struct budget){runtime->lock, 1}));
    midp_unlock(runtime->lock);
    /* The old arena's first grace period ends, with too few steps to adopt its newborns. */
    advance(1);

    mid_section section = begin(scene.registry, MID_NO_AGENT);
    mid_id last = capture(scene.registry, scene.agent, next - 1);
    const char *name = info_of(scene.registry, last).name;
    assert_int_equal(mid_collect(scene.registry), MID_E_PENDING);
    assert_ptr_not_equal(info_of(scene.registry, last).name, name);
    assert_string_equal(name, "pay");
    mid_read_end(&section);
    destroy(scene.registry);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_that_race_for_a_handle_get_a_live_id),
        cmocka_unit_test(two_methods_never_share_a_slot),
        cmocka_unit_test(two_classes_never_share_a_spare_block_or_bytes_of_the_arena),
        cmocka_unit_test(an_unload_refuses_the_method_or_takes_it_along),
        cmocka_unit_test(a_loaders_unload_refuses_a_new_class_or_takes_it_along),
        cmocka_unit_test(a_spare_class_is_taken_once),
        cmocka_unit_test(a_block_is_not_cleared_under_a_new_method),
        cmocka_unit_test(an_id_is_whole_when_another_thread_can_find_it),
        cmocka_unit_test(a_lookup_does_not_miss_a_method_that_is_adopted_meanwhile),
        cmocka_unit_test(an_adoption_hides_neither_its_method_nor_the_next),
        cmocka_unit_test(a_collector_about_to_rest_sees_a_sighting_or_is_woken),
        cmocka_unit_test(the_record_of_an_open_block_may_have_been_put_to_another_use),
        cmocka_unit_test(sightings_that_never_pause_do_not_keep_the_collector_from_its_other_work),
        cmocka_unit_test(an_arena_outlasts_a_newborn_that_came_just_before_its_end),
        cmocka_unit_test(and_the_readers_of_symbols_that_have_left_it)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

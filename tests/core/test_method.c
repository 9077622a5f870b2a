/* Retiring and rebinding methods, reused handles, and line tables. */
#include "support.h"

TEST(a_retired_method_is_unloaded_and_its_siblings_live)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    assert_ok(mid_method_retire(registry, loaded.ids[1]));
    collect(registry);

    assert_int_equal(state_of(registry, loaded.ids[1]), MID_UNLOADED);
    assert_string_equal(name_of(registry, loaded.ids[1]), "m11");
    assert_int_equal(capture(registry, agent, 11), 0);
    assert_int_equal(capture(registry, agent, 0), 0);
    assert_int_equal(mid_method_retire(registry, loaded.ids[1]), MID_E_UNLOADED);
    assert_int_equal(mid_method_rebind(registry, loaded.ids[1], 99), MID_E_UNLOADED);
    assert_int_equal(handle_of(registry, loaded.ids[0]), 10);
    assert_int_equal(handle_of(registry, loaded.ids[2]), 12);
    assert_int_equal(stats_of(registry).live_methods, CLASS_METHODS - 1);
    destroy(registry);
}

TEST(a_block_with_no_live_method_is_reclaimed_but_its_class_stays)
{
    atomic_int notices = 0;
    mid_registry *registry =
        create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                           .on_metadata_free = count_notice,
                                           .context = &notices});
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    capture(registry, agent, 10);
    for (size_t i = 0; i < CLASS_METHODS; i++)
        assert_ok(mid_method_retire(registry, loaded.ids[i]));
    collect(registry);
    assert_int_equal(stats_of(registry).held_blocks, 1);
    flush(registry, agent);
    assert_int_equal(mid_method_retire(registry, loaded.ids[0]), MID_E_STALE);
    assert_int_equal(notices, 0);

    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_int_equal(notices, 1);
    assert_int_equal(stats_of(registry).freed_classes, 1);
    destroy(registry);
}

#define REUSES 100
#define REUSED_HANDLE 0x7000

static void reuse_one_handle(bool unload_is_late)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    mid_class classes[REUSES];
    mid_id samples[REUSES];
    char names[REUSES][8];
    for (int i = 0; i < REUSES; i++) {
        snprintf(names[i], sizeof names[i], "f%d", i);
        mid_id id = load_one(registry, "C", &(mid_method_def){REUSED_HANDLE, .name = names[i]},
                             &classes[i]);
        if (i > 0)
            assert_int_equal(handle_of(registry, samples[i - 1]), 0);
        if (unload_is_late && i > 0)
            assert_ok(mid_class_unload(registry, classes[i - 1]));
        /* The old class is swept sometimes before this capture, sometimes after. */
        if (i % 3 == 0)
            collect(registry);
        samples[i] = capture(registry, agent, REUSED_HANDLE);
        assert_int_equal(samples[i], id);
        if (!unload_is_late)
            assert_ok(mid_class_unload(registry, classes[i]));
    }
    collect(registry);
    for (int i = 0; i < REUSES; i++)
        assert_string_equal(name_of(registry, samples[i]), names[i]);
    assert_int_equal(stats_of(registry).replaced_methods, unload_is_late ? REUSES - 1 : 0);
    destroy(registry);
}

TEST(one_address_serves_many_methods_in_turn)
{
    reuse_one_handle(false);
}

TEST(a_late_unload_leaves_the_new_binding_alone)
{
    reuse_one_handle(true);
}

TEST(a_rebound_method_keeps_its_id)
{
    mid_registry *registry = create_stepped(0);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    assert_ok(mid_method_rebind(registry, loaded.ids[0], 10));
    assert_ok(mid_method_rebind(registry, loaded.ids[0], 500));
    assert_int_equal(capture(registry, agent, 500), loaded.ids[0]);
    assert_int_equal(capture(registry, agent, 10), 0);
    assert_int_equal(handle_of(registry, loaded.ids[0]), 500);

    assert_ok(mid_method_rebind(registry, loaded.ids[0], 11));
    mid_id found;
    assert_ok(mid_method_find(registry, 11, &found));
    assert_int_equal(found, loaded.ids[0]);
    assert_int_equal(state_of(registry, loaded.ids[1]), MID_UNLOADED);

    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_int_equal(mid_method_rebind(registry, loaded.ids[0], 600), MID_E_UNLOADED);
    destroy(registry);
}

#define MOVES 50000

struct mover {
    mid_registry *registry;
    mid_id id;
    _Atomic mid_handle address;
};

static void *move_method(void *argument)
{
    struct mover *mover = argument;
    for (mid_handle address = 2; address <= MOVES; address++) {
        mid_method_rebind(mover->registry, mover->id, address);
        mover->address = address;
    }
    return NULL;
}

TEST(a_method_that_moves_while_sampled_has_one_id)
{
    struct mover mover = {.registry = create_with((mid_registry_options){0}), .address = 1};
    mover.id = load_one(mover.registry, "C", &(mid_method_def){.handle = 1}, NULL);
    mid_agent agent = attach_holder(mover.registry);
    pthread_t thread = start_thread(move_method, &mover);
    for (mid_handle address = 1; address < MOVES;) {
        address = mover.address;
        mid_id id = capture(mover.registry, agent, address);
        /* A miss is right only if the method has moved on. */
        mid_handle now;
        mid_section section = begin(mover.registry, agent);
        assert_ok(mid_resolve_handles(&section, &mover.id, 1, &now));
        mid_read_end(&section);
        assert_true(id == mover.id ? now >= address : id == 0 && now > address);
    }
    pthread_join(thread, NULL);
    assert_int_equal(capture(mover.registry, agent, MOVES), mover.id);
    destroy(mover.registry);
}

TEST(dropped_lines_vanish_but_stay_readable_for_who_has_them)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    mid_agent agent = attach_without_callback(registry);
    struct loaded loaded = load(registry, 10);
    mid_method_info before, after;
    mid_section section = begin(registry, agent);
    assert_ok(mid_resolve(&section, loaded.ids[0], &before, sizeof before));
    mid_read_end(&section);
    assert_ok(mid_class_drop_lines(registry, loaded.klass));
    collect(registry);
    assert_int_equal(mid_line_at(&before, 5), 11);

    mid_id added;
    mid_method_def method = {.handle = 99, .lines = &(mid_line){0, 42}, .line_count = 1};
    assert_ok(mid_class_add_methods(registry, loaded.klass, &method, 1, sizeof method, &added));
    section = begin(registry, agent);
    assert_ok(mid_resolve(&section, loaded.ids[0], &after, sizeof after));
    assert_int_equal(after.line_count, 0);
    assert_string_equal(after.name, "m10");
    assert_ok(mid_resolve(&section, added, &after, sizeof after));
    assert_int_equal(mid_line_at(&after, 0), 42);
    mid_read_end(&section);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_retired_method_is_unloaded_and_its_siblings_live),
          cmocka_unit_test(a_block_with_no_live_method_is_reclaimed_but_its_class_stays),
          cmocka_unit_test(one_address_serves_many_methods_in_turn),
          cmocka_unit_test(a_late_unload_leaves_the_new_binding_alone),
          cmocka_unit_test(a_rebound_method_keeps_its_id),
          cmocka_unit_test(a_method_that_moves_while_sampled_has_one_id),
          cmocka_unit_test(dropped_lines_vanish_but_stay_readable_for_who_has_them))

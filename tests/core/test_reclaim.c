/* Freeing blocks, and what becomes of their IDs. */
#include "support.h"

TEST(the_counters_follow_a_block_through_its_life)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    capture(registry, agent, 10);
    mid_stats live = stats_of(registry);
    assert_int_equal(live.live_classes, 1);
    assert_int_equal(live.live_blocks, 1);
    assert_int_equal(live.live_methods, CLASS_METHODS);
    assert_true(live.live_bytes > 0 && live.live_bytes < live.total_bytes);

    assert_ok(mid_class_unload(registry, loaded.klass));
    mid_stats stats = stats_of(registry);
    assert_int_equal(stats.live_classes + stats.live_blocks + stats.live_methods + stats.live_bytes,
                     0);
    assert_int_equal(stats.unloaded_classes, 1);
    assert_int_equal(stats.unloaded_methods, CLASS_METHODS);
    assert_int_equal(stats.unloaded_bytes, live.live_bytes);

    collect(registry);
    assert_int_equal(stats_of(registry).held_bytes, live.live_bytes);
    flush(registry, agent);
    stats = stats_of(registry);
    assert_int_equal(stats.unloaded_blocks + stats.unloaded_methods + stats.held_blocks, 0);
    assert_int_equal(stats.stale_methods, CLASS_METHODS);
    /* The class is unloaded until its last block is freed. */
    assert_uint_in_range(stats.stale_bytes, 1, live.live_bytes - 1);
    assert_int_equal(stats.stale_bytes + stats.unloaded_bytes, live.live_bytes);

    collect(registry);
    stats = stats_of(registry);
    assert_int_equal(
        stats.stale_blocks + stats.stale_bytes + stats.unloaded_bytes + stats.unloaded_classes, 0);
    assert_int_equal(stats.freed_classes, 1);
    assert_int_equal(stats.freed_methods, CLASS_METHODS);
    assert_int_equal(stats.freed_bytes, live.live_bytes);
    destroy(registry);
}

TEST(a_reclaimed_block_gives_back_its_symbols_and_lines)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "plugin", &loader));
    load_in(registry, loader, 10);
    assert_ok(mid_class_drop_lines(registry, load_in(registry, loader, 20).klass));
    assert_ok(mid_loader_unload(registry, loader));
    collect(registry);
    mid_memory memory = memory_of(registry);
    assert_true(memory.peak_by_tag[MID_TAG_LINES] > 0);
    assert_int_equal(memory.by_tag[MID_TAG_LINES], 0);
    assert_int_equal(memory.by_tag[MID_TAG_SYMBOLS], 0);
    destroy(registry);
}

TEST(a_stale_block_is_not_freed_under_a_reader)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    mid_agent agent = attach_holder(registry);
    mid_id id = churn(registry, agent, 10).ids[0];
    mid_method_info info;
    mid_section section = begin(registry, agent);
    assert_ok(mid_resolve(&section, id, &info, sizeof info));
    flush(registry, agent);
    for (int tries = 0; tries < 10; tries++)
        assert_int_equal(mid_collect(registry), MID_E_PENDING);
    assert_int_equal(state_of(registry, id), MID_STALE);
    assert_string_equal(info.name, "m10");
    assert_string_equal(info.class_name, "C10");
    mid_read_end(&section);
    collect(registry);
    assert_int_equal(stats_of(registry).freed_blocks, 1);
    destroy(registry);
}

TEST(an_old_id_never_names_the_block_in_its_place)
{
    /* One entry serves every block, and its generation passes from the highest to 0. */
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM | MID_HOST_COLLECTS, .max_blocks = 1, .seed = 0xFFFFF0});
    mid_id old[40];
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        struct loaded loaded = load(registry, 10);
        old[i] = loaded.ids[1];
        assert_int_equal(handle_of(registry, old[i]), 11);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_equal(state_of(registry, old[earlier]), MID_STALE);
        assert_ok(mid_class_unload(registry, loaded.klass));
        collect(registry);
    }
    destroy(registry);
}

TEST(an_entry_whose_generations_run_out_is_retired)
{
    enum {
        ENTRIES = 5,
        GENERATIONS = 3,
        BLOCKS = ENTRIES * GENERATIONS
    };
    mid_registry *registry =
        create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                           .max_blocks = ENTRIES,
                                           .generations = GENERATIONS});
    struct loaded all[BLOCKS + 1];
    for (size_t i = 0; i < BLOCKS; i++) {
        all[i] = churn(registry, MID_NO_AGENT, 10);
        for (size_t earlier = 0; earlier < i; earlier++) {
            assert_int_not_equal(all[i].ids[0], all[earlier].ids[0]);
            assert_int_not_equal(all[i].klass, all[earlier].klass);
            assert_int_equal(state_of(registry, all[earlier].ids[0]), MID_STALE);
        }
    }
    assert_int_equal(stats_of(registry).retired_entries, ENTRIES);
    assert_int_equal(try_load(registry, MID_NO_LOADER, 10, &all[BLOCKS]), MID_E_LIMIT);
    destroy(registry);
}

TEST(endless_churn_levels_off_in_every_tag)
{
    enum {
        LIVE = 500,
        WARM_UP = 5000,
        TOTAL = 50000
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    static mid_loader loaders[LIVE];
    mid_memory warm = {0};
    for (size_t i = 0; i < TOTAL; i++) {
        if (i >= LIVE)
            assert_ok(mid_loader_unload(registry, loaders[i % LIVE]));
        assert_ok(mid_loader_register(registry, "loader", &loaders[i % LIVE]));
        load_in(registry, loaders[i % LIVE], 1000000 + 10 * i);
        if (i % 50 == 0)
            collect(registry);
        if (i == WARM_UP)
            warm = memory_of(registry);
    }
    mid_memory end = memory_of(registry);
    for (mid_tag tag = 0; tag <= MID_TAG_OTHER; tag++) {
        /* How full each shard of the index is varies by chance. */
        uint64_t slack = tag == MID_TAG_INDEX ? warm.peak_by_tag[tag] / 4 : 0;
        assert_uint_in_range(end.peak_by_tag[tag], 1, warm.peak_by_tag[tag] + slack);
    }
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(the_counters_follow_a_block_through_its_life),
          cmocka_unit_test(a_reclaimed_block_gives_back_its_symbols_and_lines),
          cmocka_unit_test(a_stale_block_is_not_freed_under_a_reader),
          cmocka_unit_test(an_old_id_never_names_the_block_in_its_place),
          cmocka_unit_test(an_entry_whose_generations_run_out_is_retired),
          cmocka_unit_test(endless_churn_levels_off_in_every_tag))

/* Sighted methods and the reserve, as the diagnostics show them. */
#include "sightings.h"

static mid_description describe(mid_registry *registry, uint64_t word)
{
    mid_description description;
    assert_ok(mid_describe(registry, word, &description, sizeof description));
    return description;
}

TEST(its_id_handle_and_symbols_are_described_wherever_they_are)
{
    struct scene scene = scene_in(create_stepped(MID_RECLAIM | MID_RECORD_STACKS), 4);
    mid_id first = sight(&scene, 9, "first"), id = sight(&scene, 10, "pay");
    const char *in_arena = info_of(scene.registry, id).name;
    for (int adopted = 0; adopted < 2; adopted++) {
        /* No stack is recorded: that of the refill would mislead. */
        assert_string_equal(describe(scene.registry, id).text, "ID of live method Shop.pay()V");
        assert_int_equal(describe(scene.registry, id + 1).kind, MID_WORD_UNKNOWN);
        mid_description handle = describe(scene.registry, 10);
        assert_int_equal(handle.kind, MID_WORD_HANDLE);
        assert_int_equal(handle.id, id);

        const char *name = info_of(scene.registry, id).name;
        assert_int_equal(name != in_arena, adopted);
        mid_description symbols = describe(scene.registry, (uintptr_t)name);
        assert_int_equal(symbols.kind, MID_WORD_IN_BLOCK);
        assert_int_equal(symbols.state, MID_LIVE);
        assert_int_equal(symbols.tag, MID_TAG_SYMBOLS);
        assert_int_equal(symbols.id, first);
        collect_all(scene.registry);
    }
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    assert_string_equal(describe(scene.registry, id).text, "ID of unloaded method Shop.pay()V");
    flush(scene.registry, scene.agent);
    assert_int_equal(describe(scene.registry, id).state, MID_STALE);
    destroy(scene.registry);
}

TEST(the_reserve_is_described_and_has_no_ids)
{
    struct scene scene = stepped_scene(64);
    mid_id id = sight(&scene, 10, "pay");
    const char *name = info_of(scene.registry, id).name;
    mid_description room = describe(scene.registry, (uintptr_t)name + 1000);
    assert_int_equal(room.kind, MID_WORD_IN_REGION);
    assert_non_null(strstr(room.text, " bytes into the reserve "));
    mid_id of_spare_block = id - (1 << 16);
    assert_int_equal(describe(scene.registry, of_spare_block).kind, MID_WORD_UNKNOWN);
    assert_int_equal(state_of(scene.registry, of_spare_block), MID_INVALID);
    destroy(scene.registry);
}

TEST(the_report_blames_their_bytes_on_who_keeps_them)
{
    struct scene scene = stepped_scene(16);
    for (mid_handle handle = 1; handle <= 12; handle++)
        sight(&scene, handle, "pay");
    uint64_t live_bytes = stats_of(scene.registry).live_bytes;
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);
    mid_stats stats = stats_of(scene.registry);
    assert_int_equal(stats.held_bytes, live_bytes);
    assert_int_equal(stats.unloaded_bytes, live_bytes);

    char report[4096] = {0}, cause[128];
    FILE *out = fmemopen(report, sizeof report - 1, "w");
    assert_ok(mid_report_write(scene.registry, MID_REPORT_TEXT, out));
    fclose(out);
    snprintf(cause, sizeof cause, "%ju bytes         2 blocks  held by agent \"holder\"",
             live_bytes);
    assert_non_null(strstr(report, cause));
    destroy(scene.registry);
}

TEST(the_largest_classes_are_those_that_the_methods_name)
{
    struct scene scene = stepped_scene(32);
    for (mid_handle handle = 1; handle <= 20; handle++) {
        mid_sighting sighting = sighting_in(scene.klass, handle, "pay");
        sighting.class_name = handle % 5 ? "Shop" : "Cart";
        sight_as(&scene, sighting);
    }
    assert_ok(mid_class_unload(scene.registry, scene.klass));
    collect_all(scene.registry);

    char report[4096] = {0};
    FILE *out = fmemopen(report, sizeof report - 1, "w");
    assert_ok(mid_report_write(scene.registry, MID_REPORT_TEXT, out));
    fclose(out);
    uintmax_t of_shop, of_cart;
    assert_int_equal(sscanf(strstr(report, "Largest classes"),
                            "Largest classes %ju bytes %*s \"Shop\" %ju bytes %*s", &of_shop,
                            &of_cart),
                     2);
    assert_non_null(strstr(report, "\"Cart\""));
    assert_int_equal(of_shop + of_cart, stats_of(scene.registry).unloaded_bytes);
    destroy(scene.registry);
}

RUN_TESTS(cmocka_unit_test(the_largest_classes_are_those_that_the_methods_name),
          cmocka_unit_test(its_id_handle_and_symbols_are_described_wherever_they_are),
          cmocka_unit_test(the_reserve_is_described_and_has_no_ids),
          cmocka_unit_test(the_report_blames_their_bytes_on_who_keeps_them))

/* The stated limits, at their real size. */
#include "support.h"

TEST(sixteen_million_blocks_are_live_at_once)
{
    mid_registry *registry = create_stepped(0);
    mid_class klass;
    load_one(registry, "Many", NULL, &klass);
    mid_method_def method = {0};
    mid_id id = 0;
    for (method.handle = 1; method.handle <= MID_MAX_BLOCKS; method.handle++)
        assert_ok(mid_class_add_methods(registry, klass, &method, 1, sizeof method, &id));
    assert_int_equal(mid_class_add_methods(registry, klass, &method, 1, sizeof method, NULL),
                     MID_E_LIMIT);
    assert_int_equal(handle_of(registry, id), MID_MAX_BLOCKS);
    assert_int_equal(capture(registry, attach_holder(registry), MID_MAX_BLOCKS), id);
    assert_ok(mid_class_unload(registry, klass));
    collect(registry);
    assert_int_equal(state_of(registry, id), MID_UNLOADED);
    destroy(registry);
}

static int by_value(const void *left, const void *right)
{
    mid_id a = *(const mid_id *)left, b = *(const mid_id *)right;
    return (a > b) - (a < b);
}

TEST(an_entry_uses_all_its_generations_and_repeats_none)
{
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM | MID_HOST_COLLECTS, .max_blocks = 1, .readers = 1});
    mid_method_def method = {.handle = 1};
    mid_id *ids = test_malloc(MID_MAX_GENERATIONS * sizeof *ids);
    mid_class klass;
    for (uint32_t use = 0; use < MID_MAX_GENERATIONS; use++) {
        ids[use] = load_one(registry, NULL, &method, &klass);
        assert_ok(mid_class_unload(registry, klass));
        collect(registry);
    }
    struct loaded refused;
    assert_int_equal(try_load(registry, MID_NO_LOADER, 1, &refused), MID_E_LIMIT);
    qsort(ids, MID_MAX_GENERATIONS, sizeof *ids, by_value);
    for (uint32_t i = 0; i < MID_MAX_GENERATIONS; i++) {
        assert_int_not_equal(ids[i], i > 0 ? ids[i - 1] : 0);
        assert_int_equal(state_of(registry, ids[i]), MID_STALE);
    }
    test_free(ids);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(sixteen_million_blocks_are_live_at_once),
          cmocka_unit_test(an_entry_uses_all_its_generations_and_repeats_none))

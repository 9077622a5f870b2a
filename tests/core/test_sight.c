/* First sight: registering a method as it is captured. */
#include "support.h"

static const mid_line lines[] = {{0, 10}, {4, 11}};

static mid_sighting sighting_in(mid_class klass, mid_handle handle)
{
    return (mid_sighting){.size = sizeof(mid_sighting),
                          .handle = handle,
                          .klass = klass,
                          .class_name = "Shop",
                          .source_file = "Shop.java",
                          .name = "pay",
                          .signature = "()V",
                          .lines = lines,
                          .line_count = COUNT_OF(lines),
                          .modifiers = 9};
}

static mid_id sight(mid_registry *registry, mid_agent agent, mid_sighting sighting)
{
    mid_section section = begin(registry, agent);
    mid_id id;
    assert_ok(mid_capture_method(&section, &sighting, &id));
    mid_read_end(&section);
    return id;
}

TEST(a_sighted_method_resolves_at_once_and_goes_with_its_class)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    mid_class klass;
    load_one(registry, NULL, NULL, &klass);
    assert_ok(mid_registry_reserve(registry, 4, 400));

    mid_id id = sight(registry, agent, sighting_in(klass, 10));
    assert_int_equal(handle_of(registry, id), 10);
    assert_string_equal(name_of(registry, id), "pay");
    assert_int_equal(capture(registry, agent, 10), id);
    assert_int_equal(sight(registry, agent, sighting_in(klass, 10)), id);

    assert_ok(mid_class_unload(registry, klass));
    assert_int_equal(state_of(registry, id), MID_UNLOADED);
    collect(registry);
    assert_string_equal(name_of(registry, id), "pay");
    flush(registry, agent);
    assert_int_equal(state_of(registry, id), MID_STALE);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_sighted_method_resolves_at_once_and_goes_with_its_class))

/* Ten million methods pass through a registry whose own threads collect. */
#include "support.h"

#define METHODS_A_CLASS 16
#define LIVE_CLASSES (100000 / METHODS_A_CLASS)
#define ALL_CLASSES (10000000 / METHODS_A_CLASS)
#define FLUSH_EVERY 625

static mid_class load_sampled(mid_registry *registry, mid_agent agent, mid_handle first_handle)
{
    static const mid_line lines[] = {{0, 1}, {4, 2}};
    mid_method_def methods[METHODS_A_CLASS];
    for (size_t i = 0; i < METHODS_A_CLASS; i++)
        methods[i] = (mid_method_def){
            first_handle + i, "someMethodName", "(Ljava/lang/String;I)V", lines, 2, 1, 0};
    mid_class klass;
    mid_class_def def = {.size = sizeof def, .name = "com/example/Generated"};
    assert_ok(mid_class_register(registry, &def, methods, METHODS_A_CLASS, sizeof *methods, NULL,
                                 &klass));
    assert_int_not_equal(capture(registry, agent, first_handle), 0);
    return klass;
}

TEST(bytes_and_resident_memory_are_flat_after_warm_up)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    mid_agent agent = attach_holder(registry);
    static mid_class classes[LIVE_CLASSES];
    uint64_t warm_bytes = 0, warm_resident = 0;
    for (size_t i = 0; i < ALL_CLASSES; i++) {
        if (i >= LIVE_CLASSES)
            assert_ok(mid_class_unload(registry, classes[i % LIVE_CLASSES]));
        classes[i % LIVE_CLASSES] = load_sampled(registry, agent, 1 + i * METHODS_A_CLASS);
        if (i % FLUSH_EVERY == 0) {
            /* Waiting keeps the result from depending on how the collector is scheduled. */
            assert_eventually(stats_of(registry).held_blocks == stats_of(registry).unloaded_blocks);
            flush(registry, agent);
            assert_eventually(stats_of(registry).stale_blocks == 0);
        }
        if (i == ALL_CLASSES / 5) {
            warm_bytes = memory_of(registry).peak_total;
            warm_resident = process_bytes(RESIDENT);
        }
    }
    uint64_t bytes = memory_of(registry).peak_total, resident = process_bytes(RESIDENT);
    print_message("# peak bytes %ju -> %ju, resident %ju -> %ju\n", warm_bytes, bytes,
                  warm_resident, resident);
    assert_int_equal(stats_of(registry).live_methods, 100000);
    assert_true(stats_of(registry).freed_methods > 9800000);
    /* Leaking one byte in every ten methods would fail both. */
    assert_uint_in_range(bytes, 1, warm_bytes + 750000);
    assert_uint_in_range(resident, 1, warm_resident + 750000);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(bytes_and_resident_memory_are_flat_after_warm_up))

/* Threads that register and unload faster than the collector can follow. */
#include "support.h"

#define THREADS 32
#define CLASSES 48000
#define MOST_BYTES (32 << 20)

static struct rush {
    mid_registry *registry;
    atomic_size_t classes;
    atomic_int failures;
} rush;

/* Over 2 KiB each, so the classes of one test would take 100 MiB. */
static void register_and_unload(size_t number)
{
    static const mid_line lines[256];
    mid_method_def method = {number + 1, "run", .lines = lines, .line_count = COUNT_OF(lines)};
    mid_class_def def = {sizeof def, .name = "Generated"};
    mid_class klass;
    if (mid_class_register(rush.registry, &def, &method, 1, sizeof method, NULL, &klass) ||
        mid_class_unload(rush.registry, klass))
        rush.failures++;
}

static void *keep_rushing(void *unused)
{
    for (size_t number; (number = rush.classes++) < CLASSES;)
        register_and_unload(number);
    return unused;
}

static void assert_a_rush_stays_small(mid_registry *registry)
{
    rush = (struct rush){.registry = registry};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(keep_rushing, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(rush.failures, 0);
    assert_in_range(memory_of(registry).peak_total, 1, MOST_BYTES);
}

TEST(thirty_two_threads_keep_the_registry_small)
{
    atomic_int notices = 0;
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM, .on_metadata_free = count_notice, .context = &notices});
    attach_holder(registry);
    assert_a_rush_stays_small(registry);
    assert_eventually(atomic_load(&notices) == CLASSES);
    destroy(registry);
}

static void ignore_work(void *context)
{
    (void)context;
}

TEST(they_do_the_work_of_a_collector_that_never_gets_to_run)
{
    mid_registry *registry = create_with(
        (mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS, .on_work = ignore_work});
    assert_a_rush_stays_small(registry);
    collect(registry);
    assert_int_equal(stats_of(registry).freed_classes, CLASSES);
    destroy(registry);
}

/* Waits until the threads have been slowed, and after that keeps up only because they are. */
static mid_answer answer_once_they_are_slowed(void *context, const mid_unloaded_block *block)
{
    (void)context;
    while (stats_of(block->registry).slowed_calls == 0 && rush.classes < CLASSES)
        sleep_ms(1);
    return MID_RELEASE;
}

TEST(they_are_slowed_for_callbacks_which_they_cannot_run)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    attach(registry, "slow", answer_once_they_are_slowed, NULL);
    assert_a_rush_stays_small(registry);
    assert_true(stats_of(registry).slowed_calls > 0);
    destroy(registry);
}

static bool is_slowed(void)
{
    uint64_t before = stats_of(rush.registry).slowed_calls;
    register_and_unload(rush.classes++);
    return stats_of(rush.registry).slowed_calls > before;
}

static void assert_slowed_only_for_a_while(mid_registry *registry)
{
    rush = (struct rush){.registry = registry};
    while (!is_slowed())
        assert_true(rush.classes < CLASSES);
    assert_eventually(!is_slowed());
    for (int i = 0; i < 100; i++)
        assert_false(is_slowed());
}

TEST(but_not_for_ever_by_a_callback_or_reader_that_has_stalled)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_slowed_only_for_a_while(registry);
    mid_read_end(&section);
    destroy(registry);

    struct stall stall = {0};
    registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    attach(registry, "stalled", stalling_callback, &stall);
    assert_ok(mid_class_unload(registry, load(registry, UINT32_MAX).klass));
    assert_eventually(stall.arrivals == 1);
    assert_slowed_only_for_a_while(registry);
    stall.released = true;
    destroy(registry);
}

TEST(a_host_that_collects_on_the_same_thread_still_chooses_the_moment)
{
    rush = (struct rush){.registry = create_stepped(MID_RECLAIM)};
    for (int spell = 0; spell < 2; spell++) {
        while (rush.classes < (spell + 1U) * CLASSES / 8)
            register_and_unload(rush.classes++);
        assert_int_equal(stats_of(rush.registry).unloaded_blocks, CLASSES / 8);
        collect(rush.registry);
    }
    assert_int_equal(stats_of(rush.registry).slowed_calls, 0);
    destroy(rush.registry);
}

RUN_TESTS(cmocka_unit_test(thirty_two_threads_keep_the_registry_small),
          cmocka_unit_test(they_do_the_work_of_a_collector_that_never_gets_to_run),
          cmocka_unit_test(they_are_slowed_for_callbacks_which_they_cannot_run),
          cmocka_unit_test(but_not_for_ever_by_a_callback_or_reader_that_has_stalled),
          cmocka_unit_test(a_host_that_collects_on_the_same_thread_still_chooses_the_moment))

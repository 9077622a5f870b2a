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
    /* Pacing's delays and patience are in real time, which a collector under TSan can overrun. */
#ifndef __SANITIZE_THREAD__
    assert_uint_in_range(memory_of(registry).peak_total, 1, MOST_BYTES);
#endif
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

TEST(they_free_the_blocks_for_a_collector_that_does_not_get_to_run)
{
    struct stall stall = {0};
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM, .on_metadata_free = stall_on_notice, .context = &stall});
    assert_ok(mid_class_unload(registry, load(registry, UINT32_MAX).klass));
    assert_eventually(stall.arrivals == 1);
    assert_a_rush_stays_small(registry);
    stall.released = true;
    assert_eventually(stats_of(registry).freed_classes == CLASSES + 1);
    destroy(registry);
}

static atomic_bool host_stops;

static void ignore_work(void *context)
{
    (void)context;
}

static void *collect_every_millisecond(void *registry)
{
    for (; !host_stops; sleep_ms(1))
        mid_collect(registry);
    return NULL;
}

static mid_registry *create_for_a_host(void)
{
    return create_with(
        (mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS, .on_work = ignore_work});
}

TEST(they_do_not_outrun_a_hosts_collecting_thread)
{
    mid_registry *registry = create_for_a_host();
    pthread_t host = start_thread(collect_every_millisecond, registry);
    assert_a_rush_stays_small(registry);
    host_stops = true;
    pthread_join(host, NULL);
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

static mid_answer answer_slowly(void *hurry, const mid_unloaded_block *block)
{
    (void)block;
    if (!*(atomic_bool *)hurry)
        sleep_ms(10);
    return MID_RELEASE;
}

TEST(nor_for_a_backlog_that_is_only_draining)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    atomic_bool hurry = false;
    attach(registry, "slow", answer_slowly, &hurry);
    rush = (struct rush){.registry = registry};
    while (!is_slowed())
        assert_true(rush.classes < CLASSES);
    for (int i = 0; i < 200; i++)
        register_and_unload(rush.classes++);

    static const mid_line lines[2048];
    uint64_t slowed_before = stats_of(registry).slowed_calls;
    for (mid_handle handle = CLASSES; handle < CLASSES + 200; handle++)
        load_one(registry, NULL, &(mid_method_def){handle, .lines = lines, .line_count = 2048},
                 NULL);
    /* Those that make up 1 MiB. */
    assert_uint_in_range(stats_of(registry).slowed_calls - slowed_before, 0, 64);
    hurry = true;
    destroy(registry);
}

TEST(a_host_that_collects_still_chooses_when_ids_go_stale)
{
    rush = (struct rush){.registry = create_for_a_host()};
    for (int spell = 0; spell < 2; spell++) {
        uint64_t slowed_before = stats_of(rush.registry).slowed_calls;
        while (rush.classes < (spell + 1U) * CLASSES / 8)
            register_and_unload(rush.classes++);
        assert_int_equal(stats_of(rush.registry).unloaded_blocks, CLASSES / 8);
        /* Once this thread is known to be the one that collects, sleeping would be in vain. */
        assert_int_equal(stats_of(rush.registry).slowed_calls > slowed_before, spell == 0);
        collect(rush.registry);
    }
    destroy(rush.registry);
}

RUN_TESTS(cmocka_unit_test(thirty_two_threads_keep_the_registry_small),
          cmocka_unit_test(they_free_the_blocks_for_a_collector_that_does_not_get_to_run),
          cmocka_unit_test(they_do_not_outrun_a_hosts_collecting_thread),
          cmocka_unit_test(they_are_slowed_for_callbacks_which_they_cannot_run),
          cmocka_unit_test(but_not_for_ever_by_a_callback_or_reader_that_has_stalled),
          cmocka_unit_test(nor_for_a_backlog_that_is_only_draining),
          cmocka_unit_test(a_host_that_collects_still_chooses_when_ids_go_stale))

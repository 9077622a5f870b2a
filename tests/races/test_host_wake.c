/* A host that collects only when it is woken. */
#include "support.h"

#include <unistd.h>

struct host {
    atomic_int notices; /* first, for count_notice() */
    atomic_int wakes;
    struct stall stall;
    mid_registry *registry;
    pthread_t stalled_thread;
    mid_section section;
};

static void count_wake(void *host)
{
    ((struct host *)host)->wakes++;
}

static void *collect_once(void *registry)
{
    mid_collect(registry);
    return NULL;
}

/* The first class's callback stalls just when the second class has to wait for a section. */
static void stall_with_a_grace_period_running(struct host *host)
{
    mid_registry *registry = host->registry =
        create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                           .on_metadata_free = count_notice,
                                           .on_work = count_wake,
                                           .context = host});
    attach(registry, "stalled", stalling_callback, &host->stall);
    struct loaded first = load(registry, 10), second = load(registry, 20);
    mid_section early = begin(registry, MID_NO_AGENT);
    assert_ok(mid_class_unload(registry, first.klass));
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    host->section = begin(registry, MID_NO_AGENT);
    mid_read_end(&early);
    assert_ok(mid_class_unload(registry, second.klass));

    host->wakes = 0;
    host->stalled_thread = start_thread(collect_once, registry);
    assert_eventually(host->stall.arrivals == 1);
    assert_int_equal(host->notices, 1);
}

static void finish(struct host *host)
{
    host->stall.released = true;
    pthread_join(host->stalled_thread, NULL);
    collect(host->registry);
    assert_int_equal(stats_of(host->registry).freed_blocks, 2);
    destroy(host->registry);
}

TEST(work_left_by_a_stalled_collect_wakes_another_thread)
{
    static struct host host;
    stall_with_a_grace_period_running(&host);
    assert_int_equal(host.wakes, 1);
    mid_read_end(&host.section);
    assert_int_equal(mid_collect(host.registry), MID_E_PENDING);
    assert_int_equal(host.notices, 2);
    finish(&host);
}

TEST(a_thread_that_polls_past_the_stall_does_not_wake_itself)
{
    static struct host host;
    stall_with_a_grace_period_running(&host);
    mid_read_end(&host.section);
    host.wakes = 0;
    for (int i = 0; i < 3; i++)
        assert_int_equal(mid_collect(host.registry), MID_E_PENDING);
    assert_int_equal(host.wakes, 0);
    finish(&host);
}

static mid_registry *create_counting_wakes(struct host *host)
{
    return create_with((mid_registry_options){
        .flags = MID_RECLAIM | MID_HOST_COLLECTS, .on_work = count_wake, .context = host});
}

static mid_answer flush_and_hold(void *context, const mid_unloaded_block *block)
{
    flush(block->registry, block->agent);
    return mid_hold_if_captured(context, block);
}

TEST(a_ticket_released_inside_a_callback_leaves_the_wake_to_the_next_unload)
{
    struct host host = {0};
    mid_registry *registry = create_counting_wakes(&host);
    mid_agent agent = attach(registry, "flushing", flush_and_hold, NULL);
    struct loaded held = churn(registry, agent, 10);
    struct loaded second = load(registry, 20), third = load(registry, 30);
    assert_ok(mid_class_unload(registry, second.klass));

    host.wakes = 0;
    collect(registry);
    assert_int_equal(state_of(registry, held.ids[0]), MID_STALE);
    assert_int_equal(host.wakes, 0);
    assert_ok(mid_class_unload(registry, third.klass));
    assert_int_equal(host.wakes, 1);
    destroy(registry);
}

static mid_answer unload_another(void *klass, const mid_unloaded_block *block)
{
    mid_class_unload(block->registry, *(mid_class *)klass);
    return MID_RELEASE;
}

TEST(a_wake_during_a_collect_is_the_last_until_the_next_which_the_host_is_asked_for)
{
    struct host host = {0};
    mid_registry *registry = create_counting_wakes(&host);
    mid_class first = load(registry, 10).klass, empty, last;
    load_one(registry, "no block, so no callback", NULL, &empty);
    load_one(registry, "nor for this one", NULL, &last);
    attach(registry, "unloading", unload_another, &empty);
    assert_ok(mid_class_unload(registry, first));

    host.wakes = 0;
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    assert_int_equal(stats_of(registry).freed_classes, 2);
    assert_ok(mid_class_unload(registry, last));
    assert_int_equal(host.wakes, 1);
    collect(registry);
    assert_ok(mid_class_unload(registry, load(registry, 20).klass));
    assert_int_equal(host.wakes, 2);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_ticket_released_inside_a_callback_leaves_the_wake_to_the_next_unload),
          cmocka_unit_test(
              a_wake_during_a_collect_is_the_last_until_the_next_which_the_host_is_asked_for),
          cmocka_unit_test(work_left_by_a_stalled_collect_wakes_another_thread),
          cmocka_unit_test(a_thread_that_polls_past_the_stall_does_not_wake_itself))

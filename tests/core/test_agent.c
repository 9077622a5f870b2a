/* Attaching, the unload callback, and detaching. */
#include "support.h"

struct calls {
    int count;
    mid_unloaded_block last;
    char name[32];
};

static mid_answer record_call(void *context, const mid_unloaded_block *block)
{
    struct calls *calls = context;
    calls->count++;
    calls->last = *block;
    snprintf(calls->name, sizeof calls->name, "%s", name_of(block->registry, block->first_id));
    return MID_RELEASE;
}

TEST(each_agent_hears_of_a_block_once_with_its_own_mark)
{
    for (uint32_t mode = 0; mode <= MID_RECLAIM; mode++) {
        mid_registry *registry = create_stepped(mode);
        struct calls capturing = {0}, idle = {0};
        mid_agent agent = attach(registry, "capturing", record_call, &capturing);
        attach(registry, "idle", record_call, &idle);
        mid_loader loader;
        assert_ok(mid_loader_register(registry, NULL, &loader));
        struct loaded loaded = load_in(registry, loader, 10);
        capture(registry, agent, 12);
        assert_ok(mid_loader_unload(registry, loader));
        collect(registry);
        collect(registry);

        assert_int_equal(capturing.count, 1);
        assert_int_equal(idle.count, 1);
        assert_true(capturing.last.captured);
        assert_false(idle.last.captured);
        assert_int_equal(capturing.last.agent, agent);
        assert_int_equal(capturing.last.first_id, loaded.ids[0]);
        assert_int_equal(capturing.last.count, CLASS_METHODS);
        assert_int_equal(capturing.last.klass, loaded.klass);
        assert_int_equal(capturing.last.loader, loader);
        assert_string_equal(idle.name, "m10");
        destroy(registry);
    }
}

TEST(an_agent_hears_nothing_of_earlier_unloads)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    struct loaded before = load(registry, 10), after = load(registry, 20);
    assert_ok(mid_class_unload(registry, before.klass));
    struct calls calls = {0};
    attach(registry, "late", record_call, &calls);
    assert_ok(mid_class_unload(registry, after.klass));
    collect(registry);
    assert_int_equal(calls.count, 1);
    assert_int_equal(calls.last.first_id, after.ids[0]);
    destroy(registry);
}

TEST(the_callback_waits_for_a_section_that_may_be_capturing)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    struct calls calls = {0};
    mid_section section = begin(registry, attach(registry, "slow", record_call, &calls));
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    assert_int_equal(calls.count, 0);
    mid_read_end(&section);
    collect(registry);
    assert_int_equal(calls.count, 1);
    destroy(registry);
}

TEST(detach_drops_holds_pins_and_marks)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded held = churn(registry, agent, 10), marked = load(registry, 20);
    assert_ok(mid_pin(registry, agent, held.ids[1]));
    assert_ok(mid_pin(registry, agent, marked.ids[1]));
    capture(registry, agent, 20);
    assert_ok(mid_agent_detach(registry, agent));
    assert_int_equal(state_of(registry, held.ids[0]), MID_STALE);

    attach_holder(registry);
    assert_ok(mid_class_unload(registry, marked.klass));
    collect(registry);
    assert_int_equal(state_of(registry, marked.ids[0]), MID_STALE);
    destroy(registry);
}

TEST(a_detached_agent_gets_a_status_even_after_its_slot_is_reused)
{
    mid_registry *registry = create_stepped(0);
    mid_agent old = attach_holder(registry);
    mid_id id = load(registry, 10).ids[0], captured = 1;
    mid_section open = begin(registry, old), late;
    assert_ok(mid_agent_detach(registry, old));
    assert_int_equal(mid_capture(&open, &(mid_handle){10}, 1, 8, &captured), MID_E_DETACHED);
    assert_int_equal(captured, 0);
    mid_read_end(&open);

    assert_int_not_equal(attach_holder(registry), old);
    mid_ticket ticket;
    assert_int_equal(mid_read_begin(registry, old, &late), MID_E_DETACHED);
    assert_int_equal(mid_ticket_take(registry, old, &ticket), MID_E_DETACHED);
    assert_int_equal(mid_ticket_release(registry, old, 1), MID_E_DETACHED);
    assert_int_equal(mid_pin(registry, old, id), MID_E_DETACHED);
    assert_int_equal(mid_agent_detach(registry, old), MID_E_DETACHED);
    assert_int_equal(stats_of(registry).agents, 1);
    destroy(registry);
}

TEST(slots_run_out_at_the_stated_number_and_come_back)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent last = MID_NO_AGENT, extra;
    for (unsigned i = 0; i < MID_MAX_AGENTS; i++)
        last = attach_holder(registry);
    mid_agent_options options = {.size = sizeof options};
    assert_int_equal(mid_agent_attach(registry, &options, &extra), MID_E_LIMIT);
    assert_int_equal(state_of(registry, churn(registry, last, 10).ids[0]), MID_UNLOADED);

    mid_section section = begin(registry, last);
    assert_ok(mid_agent_detach(registry, last));
    assert_int_equal(mid_agent_attach(registry, &options, &extra), MID_E_LIMIT);
    mid_read_end(&section);
    char name[MID_MAX_AGENT_NAME_BYTES + 2] = {0};
    options.name = memset(name, 'a', sizeof name - 1);
    assert_int_equal(mid_agent_attach(registry, &options, &extra), MID_E_LIMIT);
    options.name++;
    assert_ok(mid_agent_attach(registry, &options, &extra));
    destroy(registry);
}

struct detacher {
    mid_registry *registry;
    mid_agent agent;
    atomic_int returned;
};

static void *detach(void *argument)
{
    struct detacher *detacher = argument;
    mid_agent_detach(detacher->registry, detacher->agent);
    detacher->returned++;
    return NULL;
}

TEST(detach_waits_for_its_own_callback_and_no_other)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    struct stall stall = {0};
    struct detacher detacher = {registry, attach(registry, "stalled", stalling_callback, &stall),
                                0};
    mid_agent bystander = attach_holder(registry);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, NULL, &loader));
    load_in(registry, loader, 10);
    load_in(registry, loader, 20);
    capture(registry, detacher.agent, 10);
    assert_ok(mid_loader_unload(registry, loader));
    assert_eventually(stall.arrivals == 1);
    assert_ok(mid_agent_detach(registry, bystander));

    pthread_t winner = start_thread(detach, &detacher), loser = start_thread(detach, &detacher);
    assert_eventually(stats_of(registry).agents == 0);
    sleep_ms(20);
    assert_int_equal(detacher.returned, 0);
    stall.released = true;
    pthread_join(winner, NULL);
    pthread_join(loser, NULL);
    /* Its last answer was "hold", which counts for nothing now. */
    assert_eventually(stats_of(registry).freed_blocks == 2);
    assert_int_equal(stall.arrivals, 1);
    destroy(registry);
}

TEST(cancelling_a_waiting_detach_leaves_the_mutex_free)
{
    mid_registry *registry = create_with((mid_registry_options){0});
    struct stall stall = {0};
    struct detacher detacher = {registry, attach(registry, "stalled", stalling_callback, &stall),
                                0};
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_eventually(stall.arrivals == 1);
    pthread_t thread = start_thread(detach, &detacher);
    assert_eventually(stats_of(registry).agents == 0);
    sleep_ms(20);
    pthread_cancel(thread);
    stall.released = true;
    pthread_join(thread, NULL);
    assert_int_equal(detacher.returned, 1);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(each_agent_hears_of_a_block_once_with_its_own_mark),
          cmocka_unit_test(an_agent_hears_nothing_of_earlier_unloads),
          cmocka_unit_test(the_callback_waits_for_a_section_that_may_be_capturing),
          cmocka_unit_test(detach_drops_holds_pins_and_marks),
          cmocka_unit_test(a_detached_agent_gets_a_status_even_after_its_slot_is_reused),
          cmocka_unit_test(slots_run_out_at_the_stated_number_and_come_back),
          cmocka_unit_test(detach_waits_for_its_own_callback_and_no_other),
          cmocka_unit_test(cancelling_a_waiting_detach_leaves_the_mutex_free))

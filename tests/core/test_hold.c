/* Holds, tickets, pins and the limit on held bytes. */
#include "support.h"

static mid_ticket take(mid_registry *registry, mid_agent agent)
{
    mid_ticket ticket = 0;
    assert_ok(mid_ticket_take(registry, agent, &ticket));
    return ticket;
}

TEST(a_ticket_releases_only_what_was_held_before_it)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded before = churn(registry, agent, 10), unannounced = load(registry, 20);
    capture(registry, agent, 20);
    assert_ok(mid_class_unload(registry, unannounced.klass));
    assert_int_equal(stats_of(registry).unloaded_blocks, 2);
    mid_ticket ticket = take(registry, agent);
    struct loaded after = churn(registry, agent, 30);

    for (int twice = 0; twice < 2; twice++) {
        assert_ok(mid_ticket_release(registry, agent, ticket));
        collect(registry);
        assert_int_equal(state_of(registry, before.ids[0]), MID_STALE);
        assert_int_equal(state_of(registry, unannounced.ids[0]), MID_UNLOADED);
        assert_int_equal(state_of(registry, after.ids[0]), MID_UNLOADED);
    }
    destroy(registry);
}

TEST(tickets_are_cumulative_and_free_to_abandon)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded first = churn(registry, agent, 10);
    mid_ticket abandoned = take(registry, agent);
    struct loaded second = churn(registry, agent, 20);
    mid_ticket ticket = take(registry, agent);
    assert_int_equal(mid_ticket_release(registry, agent, ticket + 1), MID_E_INVALID);
    assert_int_equal(mid_ticket_release(registry, agent, 0), MID_E_INVALID);
    assert_int_equal(stats_of(registry).held_blocks, 2);

    assert_ok(mid_ticket_release(registry, agent, ticket));
    assert_ok(mid_ticket_release(registry, agent, abandoned));
    assert_int_equal(state_of(registry, first.ids[0]), MID_STALE);
    assert_int_equal(state_of(registry, second.ids[0]), MID_STALE);
    assert_int_equal(stats_of(registry).held_bytes, 0);
    destroy(registry);
}

static mid_answer flush_other_agent(void *other, const mid_unloaded_block *block)
{
    flush(block->registry, *(mid_agent *)other);
    return MID_RELEASE;
}

TEST(a_ticket_covers_a_hold_while_other_agents_are_still_being_asked)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    attach(registry, "second", flush_other_agent, &agent);
    assert_int_equal(state_of(registry, churn(registry, agent, 10).ids[0]), MID_STALE);
    destroy(registry);
}

static mid_answer flush_then_hold(void *context, const mid_unloaded_block *block)
{
    (void)context;
    flush(block->registry, block->agent);
    return MID_HOLD;
}

TEST(a_ticket_does_not_cover_an_answer_still_to_come)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach(registry, "eager", flush_then_hold, NULL);
    assert_int_equal(state_of(registry, churn(registry, agent, 10).ids[0]), MID_UNLOADED);
    destroy(registry);
}

TEST(two_agents_whose_profiles_always_overlap_let_blocks_go)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agents[] = {attach_holder(registry), attach_holder(registry)};
    mid_id previous = 0;
    for (mid_handle round = 1; round <= 200; round++) {
        struct loaded loaded = load(registry, 10 * round);
        capture(registry, agents[0], 10 * round);
        capture(registry, agents[1], 10 * round);
        assert_ok(mid_class_unload(registry, loaded.klass));
        collect(registry);
        flush(registry, agents[round % 2]);
        assert_int_equal(state_of(registry, loaded.ids[0]), MID_UNLOADED);
        assert_int_equal(state_of(registry, previous), previous ? MID_STALE : MID_INVALID);
        previous = loaded.ids[0];
    }
    assert_int_equal(stats_of(registry).held_blocks, 1);
    destroy(registry);
}

TEST(pins_are_counted_for_each_agent_and_id_and_outlive_tickets)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry), other = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    mid_id id = capture(registry, agent, 11);
    assert_ok(mid_pin(registry, agent, id));
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_ok(mid_pin(registry, agent, id));
    assert_int_equal(mid_unpin(registry, other, id), MID_E_ARGUMENT);
    assert_int_equal(mid_unpin(registry, agent, id + 1), MID_E_ARGUMENT);
    assert_ok(mid_pin(registry, other, id));
    flush(registry, agent);

    const mid_agent unpinners[] = {agent, other, agent};
    for (size_t i = 0; i < COUNT_OF(unpinners); i++) {
        collect(registry);
        assert_string_equal(name_of(registry, id), "m11");
        assert_ok(mid_unpin(registry, unpinners[i], id));
    }
    assert_int_equal(mid_pin(registry, agent, id), MID_E_STALE);
    assert_int_equal(mid_pin(registry, agent, 0), MID_E_INVALID);
    destroy(registry);
}

TEST(an_unpin_leaves_a_live_or_held_block_alone)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    const mid_id ids[] = {load(registry, 10).ids[0], churn(registry, agent, 20).ids[0]};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_ok(mid_pin(registry, agent, ids[i]));
        assert_ok(mid_unpin(registry, agent, ids[i]));
    }
    collect(registry);
    assert_int_equal(state_of(registry, ids[0]), MID_LIVE);
    assert_int_equal(state_of(registry, ids[1]), MID_UNLOADED);
    destroy(registry);
}

static uint64_t bytes_of_a_held_block(void)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    churn(registry, attach_holder(registry), 10);
    uint64_t bytes = stats_of(registry).held_bytes;
    destroy(registry);
    return bytes;
}

TEST(past_the_limit_the_oldest_unpinned_holds_go_stale)
{
    uint64_t limit = 3 * bytes_of_a_held_block();
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM | MID_HOST_COLLECTS, .held_bytes_limit = limit});
    mid_agent agents[] = {attach_holder(registry), attach_holder(registry)};
    mid_id ids[8];
    for (size_t i = 0; i < 8; i++) {
        ids[i] = churn(registry, agents[i % 2], 10 * (i + 1)).ids[0];
        if (i == 0)
            assert_ok(mid_pin(registry, agents[0], ids[0]));
    }
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(state_of(registry, ids[i]), i == 0 || i >= 5 ? MID_UNLOADED : MID_STALE);
    assert_int_equal(stats_of(registry).evicted_blocks, 4);
    assert_int_equal(stats_of(registry).held_bytes, limit);

    flush(registry, agents[1]);
    assert_int_equal(state_of(registry, ids[6]), MID_UNLOADED);
    assert_int_equal(stats_of(registry).held_blocks, 1);
    assert_int_equal(stats_of(registry).evicted_blocks, 4);
    destroy(registry);
}

TEST(an_eviction_that_a_pin_made_up_for_is_not_counted)
{
    for (int released = 0; released < 2; released++) {
        mid_registry *registry = create_with((mid_registry_options){
            .flags = MID_RECLAIM | MID_HOST_COLLECTS, .held_bytes_limit = 1});
        mid_agent agent = attach_holder(registry);
        struct loaded loaded = load(registry, 10);
        assert_ok(mid_pin(registry, agent, capture(registry, agent, 10)));
        assert_ok(mid_class_unload(registry, loaded.klass));
        collect(registry);
        if (released)
            flush(registry, agent);
        assert_ok(mid_unpin(registry, agent, loaded.ids[0]));
        assert_int_equal(state_of(registry, loaded.ids[0]), MID_STALE);
        assert_int_equal(stats_of(registry).evicted_blocks, !released);
        destroy(registry);
    }
}

static const char *long_name(size_t length)
{
    static char name[MID_MAX_NAME_BYTES + 1];
    memset(name, 'n', MID_MAX_NAME_BYTES);
    return &name[MID_MAX_NAME_BYTES - length];
}

static struct loaded load_sampled(mid_registry *registry, mid_agent agent, mid_loader loader,
                                  const char *name)
{
    struct loaded loaded;
    const mid_method_def methods[] = {{1, .name = "first"}, {2, .name = "second"}};
    mid_class_def def = {sizeof def, loader, name, name, NULL, NULL};
    assert_ok(
        mid_class_register(registry, &def, methods, 2, sizeof *methods, loaded.ids, &loaded.klass));
    assert_int_equal(capture(registry, agent, 1), loaded.ids[0]);
    return loaded;
}

TEST(the_limit_covers_the_classes_and_loaders_that_holds_keep)
{
    const uint64_t limit = 1 << 20;
    for (size_t length = 100; length <= 10000; length *= 10) {
        mid_registry *registry = create_with((mid_registry_options){
            .flags = MID_RECLAIM | MID_HOST_COLLECTS, .held_bytes_limit = limit});
        mid_agent agent = attach_holder(registry);
        for (int i = 0; i < 4000; i++) {
            mid_loader loader;
            assert_ok(mid_loader_register(registry, long_name(length), &loader));
            load_sampled(registry, agent, loader, long_name(length));
            assert_ok(mid_loader_unload(registry, loader));
            collect(registry);
        }
        mid_stats stats = stats_of(registry);
        assert_uint_in_range(stats.held_bytes, limit - 4 * length - 1000, limit);
        assert_uint_in_range(memory_of(registry).by_tag[MID_TAG_SYMBOLS], 1, stats.held_bytes);
        assert_uint_in_range(stats.unloaded_bytes + stats.held_blocks * length, 1,
                             stats.held_bytes);
        assert_int_equal(stats.held_blocks + stats.evicted_blocks, 4000);
        destroy(registry);
    }
}

TEST(a_class_or_loader_counts_once_and_only_from_its_unload)
{
    enum {
        LENGTH = 10000
    };
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM | MID_HOST_COLLECTS, .held_bytes_limit = (uint64_t)LENGTH * 5 / 2});
    mid_agent agent = attach_holder(registry);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, long_name(LENGTH), &loader));
    struct loaded loaded = load_sampled(registry, agent, loader, long_name(LENGTH));
    /* Each new block takes the handles of the one before, which is then held in a live class. */
    const mid_method_def methods[] = {{.handle = 1}, {.handle = 2}};
    for (int i = 0; i < 2; i++) {
        assert_ok(mid_class_add_methods(registry, loaded.klass, methods, 2, sizeof *methods, NULL));
        capture(registry, agent, 1);
    }
    collect(registry);
    assert_int_equal(stats_of(registry).held_blocks, 2);
    assert_int_equal(stats_of(registry).held_bytes / LENGTH, 0);

    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_int_equal(stats_of(registry).held_blocks, 3);
    assert_int_equal(stats_of(registry).held_bytes / LENGTH, 2);

    assert_ok(mid_loader_unload(registry, loader));
    collect(registry);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_STALE);
    assert_int_equal(stats_of(registry).evicted_blocks, 3);
    assert_int_equal(stats_of(registry).held_bytes, 0);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(the_limit_covers_the_classes_and_loaders_that_holds_keep),
          cmocka_unit_test(a_class_or_loader_counts_once_and_only_from_its_unload),
          cmocka_unit_test(a_ticket_releases_only_what_was_held_before_it),
          cmocka_unit_test(tickets_are_cumulative_and_free_to_abandon),
          cmocka_unit_test(a_ticket_covers_a_hold_while_other_agents_are_still_being_asked),
          cmocka_unit_test(a_ticket_does_not_cover_an_answer_still_to_come),
          cmocka_unit_test(two_agents_whose_profiles_always_overlap_let_blocks_go),
          cmocka_unit_test(pins_are_counted_for_each_agent_and_id_and_outlive_tickets),
          cmocka_unit_test(an_unpin_leaves_a_live_or_held_block_alone),
          cmocka_unit_test(past_the_limit_the_oldest_unpinned_holds_go_stale),
          cmocka_unit_test(an_eviction_that_a_pin_made_up_for_is_not_counted))

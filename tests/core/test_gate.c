/* Every transition of the gate. */
#include "support.h"

static void assert_kept(mid_registry *registry, struct loaded loaded)
{
    collect(registry);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_UNLOADED);
}

static void assert_freed(mid_registry *registry, struct loaded loaded)
{
    collect(registry);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_STALE);
    assert_int_equal(stats_of(registry).stale_blocks, 0);
}

TEST(retain_mode_frees_nothing_whatever_the_gate)
{
    mid_registry *registry =
        create_with((mid_registry_options){.flags = MID_HOST_COLLECTS, .held_bytes_limit = 1});
    struct loaded alone = churn(registry, MID_NO_AGENT, 10);
    mid_agent agent = attach_holder(registry);
    struct loaded held = churn(registry, agent, 20);
    flush(registry, agent);
    assert_ok(mid_agent_detach(registry, attach_without_callback(registry)));
    assert_ok(mid_agent_detach(registry, agent));
    assert_kept(registry, alone);
    assert_kept(registry, held);
    assert_int_equal(stats_of(registry).freed_bytes, 0);
    destroy(registry);
}

TEST(it_is_open_with_no_agent_or_only_agents_with_callbacks)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    assert_freed(registry, churn(registry, MID_NO_AGENT, 10));
    mid_agent agent = attach_holder(registry);
    attach_holder(registry);
    assert_freed(registry, churn(registry, MID_NO_AGENT, 20));
    assert_ok(mid_agent_detach(registry, agent));
    assert_freed(registry, churn(registry, MID_NO_AGENT, 30));
    destroy(registry);
}

TEST(it_stays_closed_until_the_last_agent_without_a_callback_leaves)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent first = attach_without_callback(registry);
    struct loaded loaded = churn(registry, MID_NO_AGENT, 10);
    assert_kept(registry, loaded);
    mid_agent second = attach_without_callback(registry), modern = attach_holder(registry);
    assert_int_equal(stats_of(registry).agents_without_callback, 2);
    assert_kept(registry, loaded);
    assert_ok(mid_agent_detach(registry, modern));
    assert_kept(registry, loaded);
    assert_ok(mid_agent_detach(registry, first));
    assert_int_equal(mid_agent_detach(registry, first), MID_E_DETACHED);
    assert_kept(registry, loaded);
    assert_ok(mid_agent_detach(registry, second));
    assert_freed(registry, loaded);

    attach_without_callback(registry);
    assert_kept(registry, churn(registry, MID_NO_AGENT, 20));
    destroy(registry);
}

TEST(closing_it_catches_a_block_that_is_on_its_way)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    struct loaded loaded = load(registry, 10);
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    attach_without_callback(registry);
    mid_read_end(&section);
    assert_kept(registry, loaded);
    destroy(registry);
}

static mid_answer close_the_gate(void *closer, const mid_unloaded_block *block)
{
    *(mid_agent *)closer = attach_without_callback(block->registry);
    return MID_RELEASE;
}

TEST(closing_it_catches_a_block_that_is_being_announced)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent closer = MID_NO_AGENT;
    attach(registry, "closer", close_the_gate, &closer);
    struct loaded loaded = churn(registry, MID_NO_AGENT, 10);
    assert_kept(registry, loaded);
    assert_ok(mid_agent_detach(registry, closer));
    assert_freed(registry, loaded);
    destroy(registry);
}

TEST(closing_it_does_not_bring_back_a_stale_block)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = churn(registry, agent, 10);
    flush(registry, agent);
    assert_int_equal(stats_of(registry).stale_blocks, 1);
    attach_without_callback(registry);
    assert_freed(registry, loaded);
    destroy(registry);
}

TEST(opening_it_frees_what_was_released_meanwhile_but_not_holds_or_pins)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent legacy = attach_without_callback(registry), agent = attach_holder(registry);
    struct loaded released = churn(registry, agent, 10);
    flush(registry, agent);
    struct loaded held = churn(registry, agent, 20), pinned = churn(registry, MID_NO_AGENT, 30);
    assert_ok(mid_pin(registry, agent, pinned.ids[0]));
    assert_kept(registry, released);

    assert_ok(mid_agent_detach(registry, legacy));
    assert_freed(registry, released);
    assert_kept(registry, held);
    assert_kept(registry, pinned);
    destroy(registry);
}

TEST(the_limit_on_held_bytes_waits_for_it_to_open)
{
    mid_registry *registry = create_with(
        (mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS, .held_bytes_limit = 1});
    mid_agent legacy = attach_without_callback(registry);
    struct loaded loaded = churn(registry, attach_holder(registry), 10);
    assert_kept(registry, loaded);
    assert_int_equal(stats_of(registry).evicted_blocks, 0);
    assert_ok(mid_agent_detach(registry, legacy));
    assert_freed(registry, loaded);
    assert_int_equal(stats_of(registry).evicted_blocks, 1);
    destroy(registry);
}

TEST(an_agent_without_a_callback_keeps_its_symbols_until_it_detaches)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    mid_agent legacy = attach_without_callback(registry);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "plugin", &loader));
    mid_method_info info;
    mid_section section = begin(registry, legacy);
    assert_ok(mid_resolve(&section, load_in(registry, loader, 10).ids[0], &info, sizeof info));
    mid_read_end(&section);
    assert_ok(mid_loader_unload(registry, loader));
    collect(registry);
    assert_string_equal(info.name, "m10");
    assert_string_equal(info.class_name, "C10");
    assert_string_equal(info.loader_name, "plugin");
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(retain_mode_frees_nothing_whatever_the_gate),
          cmocka_unit_test(it_is_open_with_no_agent_or_only_agents_with_callbacks),
          cmocka_unit_test(it_stays_closed_until_the_last_agent_without_a_callback_leaves),
          cmocka_unit_test(closing_it_catches_a_block_that_is_on_its_way),
          cmocka_unit_test(closing_it_catches_a_block_that_is_being_announced),
          cmocka_unit_test(closing_it_does_not_bring_back_a_stale_block),
          cmocka_unit_test(opening_it_frees_what_was_released_meanwhile_but_not_holds_or_pins),
          cmocka_unit_test(the_limit_on_held_bytes_waits_for_it_to_open),
          cmocka_unit_test(an_agent_without_a_callback_keeps_its_symbols_until_it_detaches))

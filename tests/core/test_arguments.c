/* Bad arguments, and structs from other versions. */
#include "support.h"

TEST(every_status_has_its_own_text)
{
    const char *unknown = mid_status_text((mid_status)999);
    assert_non_null(unknown);
    for (mid_status status = MID_OK; status <= MID_E_RUNTIME; status++) {
        assert_string_not_equal(mid_status_text(status), unknown);
        for (mid_status earlier = MID_OK; earlier < status; earlier++)
            assert_string_not_equal(mid_status_text(status), mid_status_text(earlier));
    }
}

static void ignore_event(void *context, const mid_event *event)
{
    (void)context;
    (void)event;
}

static void assert_all_bad_arguments(const mid_status *statuses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (statuses[i] != MID_E_ARGUMENT)
            fail_msg("call %zu gave: %s", i, mid_status_text(statuses[i]));
    }
}

TEST(a_null_registry_is_refused)
{
    uint64_t value;
    mid_section section;
    mid_stats stats;
    mid_memory memory;
    mid_method_info info;
    mid_description description;
    mid_class_def def = {.size = sizeof def};
    mid_agent_options options = {.size = sizeof options};
    char buffer[8];
    bool leaked;
    const mid_status statuses[] = {
        mid_collect(NULL),
        mid_synchronize(NULL, 1),
        mid_synchronize_start(NULL, &value),
        mid_synchronize_poll(NULL, 1),
        mid_registry_stats(NULL, &stats, sizeof stats),
        mid_loader_register(NULL, "", &value),
        mid_class_register(NULL, &def, NULL, 0, 0, NULL, &value),
        mid_class_add_methods(NULL, 1, NULL, 0, 0, NULL),
        mid_class_add_absent_methods(NULL, 1, NULL, 0, 0, NULL),
        mid_class_unload(NULL, 1),
        mid_loader_unload(NULL, 1),
        mid_method_rebind(NULL, 1, 1),
        mid_method_retire(NULL, 1),
        mid_method_find(NULL, 1, &value),
        mid_class_drop_lines(NULL, 1),
        mid_agent_attach(NULL, &options, &value),
        mid_agent_detach(NULL, 1),
        mid_ticket_take(NULL, 1, &value),
        mid_ticket_release(NULL, 1, 1),
        mid_pin(NULL, 1, 1),
        mid_unpin(NULL, 1, 1),
        mid_read_begin(NULL, 0, &section),
        mid_resolve_copy(NULL, 1, buffer, 8, &info, sizeof info),
        mid_memory_usage(NULL, &memory, sizeof memory),
        mid_report_write(NULL, MID_REPORT_TEXT, stderr),
        mid_describe(NULL, 1, &description, sizeof description),
        mid_describe_registers(NULL, buffer, 2),
        mid_events_start(NULL, ignore_event, NULL, 0, NULL, 0),
        mid_events_stop(NULL),
        mid_leak_check(NULL, &leaked),
    };
    assert_all_bad_arguments(statuses, COUNT_OF(statuses));
    assert_ok(mid_registry_destroy(NULL));
}

TEST(missing_and_short_outputs_are_refused)
{
    mid_registry *registry = create_stepped(0);
    mid_agent agent = attach_holder(registry);
    mid_id id = load(registry, 1).ids[0];
    mid_section section = begin(registry, agent);
    mid_class_def def = {.size = sizeof def};
    mid_agent_options options = {.size = sizeof options};
    mid_stats stats;
    mid_method_info info;
    uint64_t value;
    const mid_status statuses[] = {
        mid_registry_create(NULL, NULL),
        mid_synchronize_start(registry, NULL),
        mid_registry_stats(registry, NULL, sizeof stats),
        mid_registry_stats(registry, &stats, offsetof(mid_stats, agents_without_callback)),
        mid_loader_register(registry, "", NULL),
        mid_class_register(registry, &def, NULL, 0, 0, NULL, NULL),
        mid_class_register(registry, &def, &(mid_method_def){.handle = 9}, 1, 8, NULL, &value),
        mid_method_rebind(registry, id, 0),
        mid_method_find(registry, 1, NULL),
        mid_agent_attach(registry, NULL, &value),
        mid_agent_attach(registry, &options, NULL),
        mid_ticket_take(registry, agent, NULL),
        mid_read_begin(registry, agent, NULL),
        mid_capture(&section, NULL, 1, 8, &value),
        mid_capture(&section, &id, 1, 4, &value),
        mid_capture(&section, &id, 1, 8, NULL),
        mid_capture(NULL, &id, 1, 8, &value),
        mid_mark(&section, NULL, 1),
        mid_resolve(&section, id, NULL, sizeof info),
        mid_resolve(&section, id, &info, 8),
        mid_resolve_batch(&section, NULL, 1, &info, sizeof info),
        mid_resolve_handles(&section, &id, 1, NULL),
        mid_resolve_copy(registry, id, NULL, 8, &info, sizeof info),
        mid_memory_usage(registry, NULL, 0),
        mid_report_write(registry, MID_REPORT_TEXT, NULL),
        mid_report_write(registry, (mid_report_format)7, stderr),
        mid_describe(registry, id, NULL, 0),
        mid_describe_registers(registry, NULL, 2),
        mid_events_start(registry, NULL, NULL, 0, NULL, 0),
        mid_leak_check(registry, NULL),
    };
    assert_all_bad_arguments(statuses, COUNT_OF(statuses));
    mid_read_end(&section);
    destroy(registry);
}

TEST(a_negative_count_is_refused)
{
    mid_registry *registry = create_stepped(0);
    mid_section section = begin(registry, attach_holder(registry));
    const size_t counts[] = {(size_t)-2, (uint32_t)-2};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint64_t word = 0;
        mid_method_info info;
        assert_int_equal(mid_capture(&section, &word, counts[i], sizeof word, &word), MID_E_LIMIT);
        assert_int_equal(mid_mark(&section, &word, counts[i]), MID_E_LIMIT);
        assert_int_equal(mid_resolve_batch(&section, &word, counts[i], &info, sizeof info),
                         MID_E_LIMIT);
        assert_int_equal(mid_resolve_handles(&section, &word, counts[i], &word), MID_E_LIMIT);
    }
    mid_read_end(&section);
    destroy(registry);
}

TEST(a_claimed_registry_refuses_another_claim_and_destruction)
{
    mid_registry *registry = create_with((mid_registry_options){0});
    assert_int_equal(mid_registry_unclaim(registry), MID_E_ARGUMENT);
    assert_ok(mid_registry_claim(registry));
    assert_int_equal(mid_registry_claim(registry), MID_E_BUSY);
    assert_int_equal(mid_registry_destroy(registry), MID_E_BUSY);
    assert_ok(mid_registry_unclaim(registry));
    destroy(registry);
}

static void ignore_work(void *context)
{
    (void)context;
}

TEST(bad_options_give_no_registry)
{
    const size_t size = sizeof(mid_registry_options);
    const struct {
        mid_registry_options options;
        mid_status status;
    } cases[] = {
        {{.size = 0}, MID_E_ARGUMENT},
        {{size, .flags = 1U << 31}, MID_E_UNSUPPORTED},
        {{size, .on_work = ignore_work}, MID_E_ARGUMENT},
        {{size, .readers = MID_MAX_READERS + 1}, MID_E_LIMIT},
        {{size, .max_blocks = MID_MAX_BLOCKS + 1}, MID_E_LIMIT},
        {{size, .generations = MID_MAX_GENERATIONS + 1}, MID_E_LIMIT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mid_registry *registry = (mid_registry *)cases;
        assert_int_equal(mid_registry_create(&cases[i].options, &registry), cases[i].status);
        assert_null(registry);
    }
}

TEST(a_newer_callers_structs_work_until_a_new_field_is_set)
{
    mid_registry *registry = create_stepped(0);
    struct {
        mid_method_def known;
        uint64_t added;
    } methods[] = {{{.handle = 1, .name = "one"}, 0}, {{.handle = 2, .name = "two"}, 0}};
    struct {
        mid_class_def known;
        uint64_t added;
    } def = {{.size = sizeof def}, 0};
    mid_class klass;
    mid_id ids[2];
    assert_ok(
        mid_class_register(registry, &def.known, &methods->known, 2, sizeof *methods, ids, &klass));

    struct {
        mid_method_info known;
        uint64_t added;
    } infos[] = {{.added = 7}, {.added = 7}};
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve_batch(&section, ids, 2, &infos->known, sizeof *infos));
    assert_string_equal(infos[1].known.name, "two");
    assert_int_equal(infos[0].added | infos[1].added, 0);
    mid_read_end(&section);

    methods[1].added = 1;
    assert_int_equal(
        mid_class_add_methods(registry, klass, &methods->known, 2, sizeof *methods, ids),
        MID_E_UNSUPPORTED);
    def.added = 1;
    assert_int_equal(mid_class_register(registry, &def.known, NULL, 0, 0, NULL, &klass),
                     MID_E_UNSUPPORTED);
    destroy(registry);
}

TEST(one_kind_of_value_does_not_pass_as_another)
{
    mid_registry *registry = create_stepped(0);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, NULL, &loader));
    struct loaded loaded = load_in(registry, loader, 1);
    assert_int_equal(mid_class_unload(registry, loader), MID_E_INVALID);
    assert_int_equal(mid_class_unload(registry, loaded.ids[0]), MID_E_INVALID);
    assert_int_equal(mid_class_unload(registry, 0), MID_E_INVALID);
    assert_int_equal(mid_loader_unload(registry, loaded.klass), MID_E_INVALID);
    assert_int_equal(mid_loader_unload(registry, UINT64_MAX), MID_E_INVALID);
    assert_int_equal(mid_method_retire(registry, loaded.klass), MID_E_INVALID);
    assert_int_equal(mid_agent_detach(registry, loader), MID_E_DETACHED);
    assert_int_equal(mid_agent_detach(registry, MID_NO_AGENT), MID_E_DETACHED);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_LIVE);
    destroy(registry);
}

TEST(registries_do_not_share_values)
{
    /* Two registries draw the same generation once in 16 million; three, never in practice. */
    mid_registry *registries[3];
    struct loaded loaded[3];
    for (size_t i = 0; i < 3; i++) {
        assert_ok(mid_registry_create(NULL, &registries[i]));
        loaded[i] = load(registries[i], 1);
    }
    size_t other = loaded[0].ids[0] != loaded[1].ids[0] ? 1 : 2;
    assert_int_equal(state_of(registries[other], loaded[0].ids[0]), MID_INVALID);
    assert_int_equal(mid_class_unload(registries[other], loaded[0].klass), MID_E_INVALID);
    attach_holder(registries[other]);
    assert_int_equal(mid_agent_detach(registries[other], attach_holder(registries[0])),
                     MID_E_DETACHED);
    for (size_t i = 0; i < 3; i++)
        destroy(registries[i]);
}

RUN_TESTS(cmocka_unit_test(every_status_has_its_own_text),
          cmocka_unit_test(a_null_registry_is_refused),
          cmocka_unit_test(missing_and_short_outputs_are_refused),
          cmocka_unit_test(a_negative_count_is_refused),
          cmocka_unit_test(a_claimed_registry_refuses_another_claim_and_destruction),
          cmocka_unit_test(bad_options_give_no_registry),
          cmocka_unit_test(a_newer_callers_structs_work_until_a_new_field_is_set),
          cmocka_unit_test(one_kind_of_value_does_not_pass_as_another),
          cmocka_unit_test(registries_do_not_share_values))

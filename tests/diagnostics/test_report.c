/* The retention report: each cause appears while it holds, with the right bytes, and not after. */
#include "support.h"

/* Valid until the next call. */
static const char *report_of(mid_registry *registry, mid_report_format format)
{
    static char report[16384];
    FILE *out = fmemopen(report, sizeof report, "w");
    assert_ok(mid_report_write(registry, format, out));
    fclose(out);
    return report;
}

static void assert_says(mid_registry *registry, mid_report_format format, const char *expected)
{
    const char *report = report_of(registry, format);
    if (!strstr(report, expected))
        fail_msg("no '%s' in:\n%s", expected, report);
}

static uint64_t number_after(const char *text, const char *key)
{
    assert_non_null(strstr(text, key));
    return strtoull(strstr(text, key) + strlen(key), NULL, 10);
}

/* `cause` is the start of the only cause's JSON object, which must explain every unfreed byte. */
static void assert_only_cause(mid_registry *registry, const char *cause, const char *sentence)
{
    assert_says(registry, MID_REPORT_TEXT, sentence);
    assert_says(registry, MID_REPORT_JSON, cause);
    mid_stats stats = stats_of(registry);
    const char *only = strstr(report_of(registry, MID_REPORT_JSON), "{\"cause\": ");
    assert_null(strstr(only + 1, "{\"cause\": "));
    assert_int_equal(number_after(only, "\"bytes\": "), stats.unloaded_bytes + stats.stale_bytes);
    assert_int_equal(number_after(only, "\"blocks\": "),
                     stats.unloaded_blocks + stats.stale_blocks);
}

static void finish_with_no_cause(mid_registry *registry)
{
    assert_eventually(stats_of(registry).unloaded_classes == 0);
    assert_says(registry, MID_REPORT_JSON, "\"unfreed_bytes\": 0,\n  \"causes\": [\n  ]");
    destroy(registry);
}

TEST(retain_mode)
{
    mid_registry *registry = create_stepped(0);
    load(registry, 10);
    churn(registry, attach_holder(registry), 20);
    churn(registry, MID_NO_AGENT, 30);
    assert_only_cause(registry, "\"retain_mode\"", "2 blocks  retain mode\n");
    destroy(registry);
}

TEST(a_closed_gate)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    attach_holder(registry);
    mid_agent legacy = attach_without_callback(registry);
    churn(registry, MID_NO_AGENT, 10);
    assert_only_cause(registry, "\"gate_closed\", \"agent\": \"legacy\"",
                      "gate closed by agent \"legacy\"");
    assert_ok(mid_agent_detach(registry, legacy));
    assert_only_cause(registry, "\"collector\"", "the collector has yet to run");
    collect(registry);
    finish_with_no_cause(registry);
}

TEST(a_hold_and_then_a_pin)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    churn(registry, agent, 10);
    flush(registry, agent);
    mid_id id = churn(registry, agent, 20).ids[0];
    assert_only_cause(registry, "\"held\", \"agent\": \"holder\", \"since_ticket\": 2,",
                      "held by agent \"holder\" since ticket 2\n");
    assert_ok(mid_pin(registry, agent, id));
    assert_says(registry, MID_REPORT_TEXT, "held by");
    flush(registry, agent);
    assert_only_cause(registry, "\"pinned\", \"agent\": \"holder\"", "pinned by agent \"holder\"");
    assert_ok(mid_unpin(registry, agent, id));
    collect(registry);
    finish_with_no_cause(registry);
}

TEST(an_open_read_section)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_section old = begin(registry, attach(registry, "dozing", mid_hold_if_captured, NULL));
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    mid_section innocent = begin(registry, attach_holder(registry));
    sleep_ms(30);
    assert_only_cause(registry, "\"read_section\", \"agent\": \"dozing\"",
                      "a read section of agent \"dozing\" open for at least ");
    assert_true(number_after(report_of(registry, MID_REPORT_JSON), "\"for_ms\": ") >= 20);
    mid_read_end(&old);
    mid_read_end(&innocent);
    collect(registry);
    finish_with_no_cause(registry);
}

TEST(an_unload_callback_that_has_not_returned)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    struct stall stall = {0};
    attach(registry, "stuck", stalling_callback, &stall);
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_eventually(stall.arrivals == 1);
    assert_only_cause(registry, "\"unload_callback\", \"agent\": \"stuck\"",
                      "the unload callback of agent \"stuck\" has not returned for ");
    stall.released = true;
    finish_with_no_cause(registry);
}

TEST(a_metadata_callback_that_has_not_returned)
{
    struct stall stall = {0};
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM, .on_metadata_free = stall_on_notice, .context = &stall});
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_eventually(stall.arrivals == 1);
    assert_ok(mid_class_unload(registry, load(registry, 20).klass));
    assert_only_cause(registry, "\"metadata_callback\"",
                      "the runtime's metadata callback has not returned");
    stall.released = true;
    finish_with_no_cause(registry);
}

TEST(the_largest_classes_and_loaders_come_first)
{
    mid_registry *registry = create_stepped(0);
    char name[64] = {0};
    for (size_t i = 0; i < 30; i++) {
        /* Sizes in a shuffled order. */
        size_t length = 1 + i * 7 % 30;
        memset(name, 0, sizeof name);
        memset(name, 'x', length);
        mid_loader loader;
        assert_ok(mid_loader_register(registry, name, &loader));
        mid_class klass;
        mid_class_def def = {sizeof def, loader, .name = name};
        assert_ok(mid_class_register(registry, &def, &(mid_method_def){.handle = i + 1}, 1,
                                     sizeof(mid_method_def), NULL, &klass));
        if (length < 30)
            assert_ok(mid_loader_unload(registry, loader));
    }
    const char *cursor = report_of(registry, MID_REPORT_JSON);
    for (size_t place = 0; place < 20; place++) {
        cursor = strstr(cursor, "\"name\": \"") + strlen("\"name\": \"");
        assert_int_equal(strspn(cursor, "x"), 29 - place % 10);
    }
    assert_null(strstr(cursor, "\"name\""));
    destroy(registry);
}

TEST(names_stay_text)
{
    mid_registry *registry = create_stepped(0);
    mid_class klass;
    const char *name = "\"\\\n\x1b\xC2\x9B\xC3\xA9\xF0\x9F\x98\x80\xED\xA0\xBD\xED\xB8\x80\xED\xA0"
                       "\xBD.\xC0\x80\xE2\x82";
    load_one(registry, name, &(mid_method_def){.handle = 1}, &klass);
    assert_ok(mid_class_unload(registry, klass));
    const char *quoted =
        "\"\\\"\\\\\\u000a\\u001b\\u009b\xC3\xA9\xF0\x9F\x98\x80\\ud83d\\ude00\\ufffd."
        "\\ufffd\\ufffd\\ufffd\\ufffd\"";
    assert_says(registry, MID_REPORT_JSON, quoted);
    assert_says(registry, MID_REPORT_TEXT, quoted);
    destroy(registry);
}

TEST(a_failed_write_is_reported)
{
    mid_registry *registry = create_stepped(0);
    FILE *full = open_file("/dev/full", "w");
    assert_int_equal(mid_report_write(registry, MID_REPORT_TEXT, full), MID_E_SYSTEM);
    fclose(full);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(retain_mode), cmocka_unit_test(a_closed_gate),
          cmocka_unit_test(a_hold_and_then_a_pin), cmocka_unit_test(an_open_read_section),
          cmocka_unit_test(an_unload_callback_that_has_not_returned),
          cmocka_unit_test(a_metadata_callback_that_has_not_returned),
          cmocka_unit_test(the_largest_classes_and_loaders_come_first),
          cmocka_unit_test(names_stay_text), cmocka_unit_test(a_failed_write_is_reported))

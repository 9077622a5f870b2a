/* Registering loaders, classes and methods. */
#include "support.h"

TEST(resolve_gives_copies_of_all_that_was_registered)
{
    mid_registry *registry = create_stepped(0);
    char text[][16] = {"app", "a/B", "B.java", "run", "(I)V"};
    mid_line lines[] = {{7, 21}, {0, 20}, {12, 25}};
    mid_loader loader;
    assert_ok(mid_loader_register(registry, text[0], &loader));
    mid_class_def def = {sizeof def, loader, text[1], text[2], NULL, NULL};
    mid_method_def methods[] = {{.handle = 8, .modifiers = 0x8001},
                                {16, text[3], text[4], lines, 3, 0x80028009, 0}};
    mid_class klass;
    mid_id ids[2];
    assert_ok(mid_class_register(registry, &def, methods, 2, sizeof *methods, ids, &klass));
    memset(text, 'x', sizeof text);
    memset(lines, 0, sizeof lines);

    mid_method_info infos[2];
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve_batch(&section, ids, 2, infos, sizeof *infos));
    assert_int_equal(ids[1], ids[0] + 1);
    assert_string_equal(infos[0].name, "");
    assert_string_equal(infos[0].signature, "");
    assert_int_equal(infos[0].modifiers, 0x8001);
    assert_int_equal(infos[0].line_count, 0);
    assert_int_equal(mid_line_at(&infos[0], 3), 0);

    const mid_method_info *info = &infos[1];
    assert_int_equal(info->state, MID_LIVE);
    assert_int_equal(info->handle, 16);
    assert_int_equal(info->klass, klass);
    assert_int_equal(info->loader, loader);
    assert_int_equal(info->modifiers, 0x80028009);
    assert_string_equal(info->loader_name, "app");
    assert_string_equal(info->class_name, "a/B");
    assert_string_equal(info->source_file, "B.java");
    assert_string_equal(info->name, "run");
    assert_string_equal(info->signature, "(I)V");
    assert_int_equal(info->line_count, 3);
    assert_int_equal(mid_line_at(info, 6), 20);
    assert_int_equal(mid_line_at(info, 7), 21);
    assert_int_equal(mid_line_at(info, 99), 25);
    assert_int_equal(mid_line_at(info, -1), 0);
    mid_read_end(&section);
    destroy(registry);
}

TEST(symbols_that_are_left_out_take_no_memory)
{
    mid_registry *registry = create_stepped(0);
    mid_id id = load_one(registry, NULL, &(mid_method_def){.handle = 1}, NULL);
    assert_string_equal(name_of(registry, id), "");
    assert_int_equal(memory_of(registry).by_tag[MID_TAG_SYMBOLS], 0);
    assert_int_equal(memory_of(registry).by_tag[MID_TAG_LINES], 0);
    destroy(registry);
}

static char *repeated(char character, size_t length)
{
    char *string = test_calloc(1, length + 1);
    return memset(string, character, length);
}

TEST(awkward_names_come_back_byte_for_byte)
{
    char *longest = repeated('n', MID_MAX_NAME_BYTES);
    const char *names[] = {longest,     "(La/B;La/C;)V",    "with space",
                           "new\nline", "\xF0\x9F\x98\x80", "\xED\xA0\xBD\xED\xB8\x80\xC0\x80",
                           "\xFF\xFE"};
    mid_registry *registry = create_stepped(0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        mid_method_def method = {.handle = i + 1, .name = names[i], .signature = names[i]};
        mid_id id = load_one(registry, names[i], &method, NULL);
        mid_method_info info;
        mid_section section = begin(registry, MID_NO_AGENT);
        assert_ok(mid_resolve(&section, id, &info, sizeof info));
        assert_string_equal(info.name, names[i]);
        assert_string_equal(info.signature, names[i]);
        assert_string_equal(info.class_name, names[i]);
        mid_read_end(&section);
    }
    destroy(registry);
    test_free(longest);
}

#define MIXED_METHODS 60

/* Returns the bytes that the symbols take. Each signature but the empty one comes again soon. */
static size_t register_and_check_mixed(size_t first_name_length, uint32_t modifiers)
{
    char *first_name = repeated('n', first_name_length);
    char signatures[MIXED_METHODS][8];
    mid_method_def methods[MIXED_METHODS];
    for (size_t i = 0; i < MIXED_METHODS; i++) {
        snprintf(signatures[i], sizeof *signatures, "(%02zu)V", i / 2);
        methods[i] = (mid_method_def){i + 1, i ? "m" : first_name, i < 2 ? NULL : signatures[i],
                                      .modifiers = modifiers - (uint32_t)i};
    }
    mid_registry *registry = create_stepped(0);
    mid_id ids[MIXED_METHODS];
    assert_ok(mid_class_register(registry, &(mid_class_def){.size = sizeof(mid_class_def)}, methods,
                                 MIXED_METHODS, sizeof *methods, ids, &(mid_class){0}));
    mid_section section = begin(registry, MID_NO_AGENT);
    for (size_t i = 0; i < MIXED_METHODS; i++) {
        mid_method_info info;
        assert_ok(mid_resolve(&section, ids[i], &info, sizeof info));
        assert_string_equal(info.name, methods[i].name);
        assert_string_equal(info.signature, i < 2 ? "" : signatures[i]);
        assert_int_equal(info.modifiers, methods[i].modifiers);
    }
    mid_read_end(&section);
    const size_t bytes = memory_of(registry).by_tag[MID_TAG_SYMBOLS];
    destroy(registry);
    test_free(first_name);
    return bytes;
}

TEST(a_repeated_signature_is_stored_once_and_symbols_are_right_on_both_sides_of_16_bits)
{
    const size_t small = register_and_check_mixed(1, UINT16_MAX);
    assert_int_equal(small, MIXED_METHODS * (6 + sizeof "m") + 1 + 29 * sizeof "(00)V");
    assert_true(register_and_check_mixed(1, UINT16_MAX + 1) > small);
    for (size_t bytes = UINT16_MAX - 2; bytes < UINT16_MAX + 8; bytes++)
        register_and_check_mixed(bytes - small + 1, 99);
}

static void assert_refused(mid_registry *registry, const mid_class_def *def,
                           const mid_method_def *methods, size_t count, mid_status expected)
{
    mid_stats before = stats_of(registry);
    mid_class klass;
    assert_int_equal(
        mid_class_register(registry, def, methods, count, sizeof *methods, NULL, &klass), expected);
    mid_stats after = stats_of(registry);
    assert_memory_equal(&before, &after, sizeof before);
}

TEST(a_refused_class_changes_nothing)
{
    mid_registry *registry = create_stepped(0);
    struct loaded existing = load(registry, 1);
    char *too_long = repeated('n', MID_MAX_NAME_BYTES + 1);
    mid_class_def def = {.size = sizeof def};
    /* The first method would take over a handle, if the call went through. */
    mid_method_def methods[] = {{.handle = 1}, {.handle = 0}};

    assert_refused(registry, &def, methods, 2, MID_E_ARGUMENT);
    methods[1] = (mid_method_def){.handle = 9, .line_count = 1};
    assert_refused(registry, &def, methods, 2, MID_E_ARGUMENT);
    methods[1] = (mid_method_def){.handle = 9, .name = too_long};
    assert_refused(registry, &def, methods, 2, MID_E_LIMIT);
    methods[1] = (mid_method_def){.handle = 9, .signature = too_long};
    assert_refused(registry, &def, methods, 2, MID_E_LIMIT);
    methods[1] = (mid_method_def){.handle = 9, .lines = &(mid_line){0}, .line_count = UINT32_MAX};
    assert_refused(registry, &def, methods, 2, MID_E_LIMIT);
    assert_refused(registry, &def, methods, MID_MAX_BLOCK_METHODS + 1, MID_E_LIMIT);
    assert_refused(registry, &def, NULL, 1, MID_E_ARGUMENT);
    assert_refused(registry, NULL, methods, 1, MID_E_ARGUMENT);
    assert_refused(registry, &(mid_class_def){0}, methods, 1, MID_E_ARGUMENT);
    assert_refused(registry, &(mid_class_def){sizeof def, .name = too_long}, methods, 1,
                   MID_E_LIMIT);
    assert_refused(registry, &(mid_class_def){sizeof def, .source_file = too_long}, methods, 1,
                   MID_E_LIMIT);
    assert_refused(registry, &(mid_class_def){sizeof def, .loader = existing.klass}, methods, 1,
                   MID_E_INVALID);

    mid_loader loader;
    assert_int_equal(mid_loader_register(registry, too_long, &loader), MID_E_LIMIT);
    assert_int_equal(handle_of(registry, existing.ids[0]), 1);
    destroy(registry);
    test_free(too_long);
}

TEST(a_block_holds_the_stated_number_of_methods)
{
    mid_registry *registry = create_stepped(0);
    mid_method_def *methods = test_calloc(MID_MAX_BLOCK_METHODS, sizeof *methods);
    mid_id *ids = test_calloc(MID_MAX_BLOCK_METHODS, sizeof *ids);
    for (size_t i = 0; i < MID_MAX_BLOCK_METHODS; i++)
        methods[i].handle = i + 1;
    mid_class klass;
    load_one(registry, "Big", NULL, &klass);
    assert_ok(mid_class_add_methods(registry, klass, methods, MID_MAX_BLOCK_METHODS,
                                    sizeof *methods, ids));
    for (size_t i = 0; i < MID_MAX_BLOCK_METHODS; i++)
        assert_int_equal(handle_of(registry, ids[i]), i + 1);
    assert_int_equal(state_of(registry, ids[0] - 1), MID_INVALID);
    assert_int_equal(state_of(registry, ids[0] + MID_MAX_BLOCK_METHODS), MID_INVALID);
    destroy(registry);
    test_free(methods);
    test_free(ids);
}

TEST(the_limit_on_blocks_lifts_when_one_is_freed)
{
    mid_registry *registry = create_with(
        (mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS, .max_blocks = 2});
    struct loaded first = load(registry, 10), second = load(registry, 20);
    mid_method_def method = {.handle = 30};
    assert_refused(registry, &(mid_class_def){.size = sizeof(mid_class_def)}, &method, 1,
                   MID_E_LIMIT);
    assert_int_equal(mid_class_add_methods(registry, second.klass, &method, 1, sizeof method, NULL),
                     MID_E_LIMIT);
    assert_ok(mid_class_unload(registry, first.klass));
    collect(registry);
    assert_ok(mid_class_add_methods(registry, second.klass, &method, 1, sizeof method, NULL));
    destroy(registry);
}

TEST(added_methods_belong_to_the_class_and_unload_with_it)
{
    mid_registry *registry = create_stepped(0);
    struct loaded loaded = load(registry, 10);
    mid_method_def method = {.handle = 99, .name = "late"};
    mid_id id;
    assert_ok(mid_class_add_methods(registry, loaded.klass, &method, 1, sizeof method, &id));
    char buffer[64];
    mid_method_info info;
    assert_ok(mid_resolve_copy(registry, id, buffer, sizeof buffer, &info, sizeof info));
    assert_string_equal(info.class_name, "C10");
    assert_int_equal(info.klass, loaded.klass);

    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_int_equal(state_of(registry, id), MID_UNLOADED);
    assert_int_equal(mid_class_add_methods(registry, loaded.klass, &method, 1, sizeof method, &id),
                     MID_E_UNLOADED);
    destroy(registry);
}

TEST(add_absent_keeps_only_the_classes_own_bindings)
{
    mid_registry *registry = create_stepped(0);
    struct loaded own = load(registry, 10), other = load(registry, 20);
    mid_method_def methods[] = {{.handle = 11, .name = "again"},
                                {.handle = 21, .name = "reused"},
                                {.handle = 30, .name = "twice"},
                                {.handle = 30, .name = "twice"}};
    mid_id ids[4];
    assert_ok(mid_class_add_absent_methods(registry, own.klass, methods, 4, sizeof *methods, ids));
    assert_int_equal(ids[0], own.ids[1]);
    assert_string_equal(name_of(registry, ids[1]), "reused");
    assert_int_equal(state_of(registry, other.ids[1]), MID_UNLOADED);
    assert_int_equal(ids[2], ids[3]);
    assert_int_equal(handle_of(registry, ids[2]), 30);

    uint64_t blocks = stats_of(registry).live_blocks;
    assert_ok(mid_class_add_absent_methods(registry, own.klass, methods, 4, sizeof *methods, NULL));
    assert_int_equal(stats_of(registry).live_blocks, blocks);
    destroy(registry);
}

#define RACED_METHODS 2000

struct racer {
    mid_registry *registry;
    mid_class klass;
    mid_id ids[RACED_METHODS];
};

static void *add_all_absent(void *argument)
{
    struct racer *racer = argument;
    for (size_t i = 0; i < RACED_METHODS; i++) {
        mid_method_def method = {.handle = i + 1};
        mid_class_add_absent_methods(racer->registry, racer->klass, &method, 1, sizeof method,
                                     &racer->ids[i]);
    }
    return NULL;
}

TEST(threads_that_race_to_add_a_method_get_one_id)
{
    static struct racer first, second;
    first.registry = create_with((mid_registry_options){0});
    load_one(first.registry, "Raced", NULL, &first.klass);
    second = first;
    pthread_t thread = start_thread(add_all_absent, &second);
    add_all_absent(&first);
    pthread_join(thread, NULL);
    assert_memory_equal(first.ids, second.ids, sizeof first.ids);
    assert_int_equal(stats_of(first.registry).live_methods, RACED_METHODS);
    assert_int_equal(stats_of(first.registry).unloaded_methods, 0);
    destroy(first.registry);
}

RUN_TESTS(cmocka_unit_test(resolve_gives_copies_of_all_that_was_registered),
          cmocka_unit_test(symbols_that_are_left_out_take_no_memory),
          cmocka_unit_test(awkward_names_come_back_byte_for_byte),
          cmocka_unit_test(
              a_repeated_signature_is_stored_once_and_symbols_are_right_on_both_sides_of_16_bits),
          cmocka_unit_test(a_refused_class_changes_nothing),
          cmocka_unit_test(a_block_holds_the_stated_number_of_methods),
          cmocka_unit_test(the_limit_on_blocks_lifts_when_one_is_freed),
          cmocka_unit_test(added_methods_belong_to_the_class_and_unload_with_it),
          cmocka_unit_test(add_absent_keeps_only_the_classes_own_bindings),
          cmocka_unit_test(threads_that_race_to_add_a_method_get_one_id))

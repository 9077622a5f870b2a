/* Unloading classes and loaders, and the runtime's notice. */
#include "support.h"

TEST(an_unload_takes_effect_before_the_collector_runs)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded gone = load(registry, 10), kept = load(registry, 20);
    assert_ok(mid_class_unload(registry, gone.klass));

    assert_int_equal(state_of(registry, gone.ids[1]), MID_UNLOADED);
    assert_string_equal(name_of(registry, gone.ids[1]), "m11");
    assert_int_equal(capture(registry, agent, 11), 0);
    mid_id id;
    assert_int_equal(mid_method_find(registry, 11, &id), MID_E_INVALID);
    assert_int_equal(handle_of(registry, kept.ids[1]), 21);
    assert_int_equal(capture(registry, agent, 21), kept.ids[1]);
    destroy(registry);
}

TEST(a_loader_takes_all_its_classes_and_no_others)
{
    atomic_int notices = 0;
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_HOST_COLLECTS, .on_metadata_free = count_notice, .context = &notices});
    mid_loader loader, other;
    assert_ok(mid_loader_register(registry, "gone", &loader));
    assert_ok(mid_loader_register(registry, "kept", &other));
    struct loaded first = load_in(registry, loader, 10), second = load_in(registry, loader, 20);
    struct loaded kept = load_in(registry, other, 30), late;
    assert_ok(mid_class_unload(registry, first.klass));
    assert_ok(mid_loader_unload(registry, loader));

    for (int collected = 0; collected < 2; collected++) {
        assert_int_equal(state_of(registry, first.ids[0]), MID_UNLOADED);
        assert_int_equal(state_of(registry, second.ids[3]), MID_UNLOADED);
        assert_int_equal(state_of(registry, kept.ids[0]), MID_LIVE);
        assert_int_equal(mid_class_unload(registry, second.klass), MID_E_UNLOADED);
        assert_int_equal(mid_loader_unload(registry, loader), MID_E_UNLOADED);
        assert_int_equal(try_load(registry, loader, 40, &late), MID_E_UNLOADED);
        collect(registry);
    }
    assert_int_equal(notices, 2);
    assert_int_equal(stats_of(registry).live_loaders, 1);
    destroy(registry);
}

TEST(classes_that_share_a_warning_with_an_unswept_unload_stay_live)
{
    enum {
        CLASSES = 2100 /* every warning is shared by two or three */
    };
    mid_registry *registry = create_stepped(0);
    mid_agent agent = attach_holder(registry);
    static mid_loader loaders[CLASSES];
    static struct loaded classes[CLASSES];
    for (size_t i = 0; i < CLASSES; i++) {
        assert_ok(mid_loader_register(registry, NULL, &loaders[i]));
        classes[i] = load_in(registry, loaders[i], 10 * (i + 1));
    }
    for (size_t i = 0; i < CLASSES; i += 3)
        assert_ok(i % 2 ? mid_loader_unload(registry, loaders[i])
                        : mid_class_unload(registry, classes[i].klass));
    for (size_t i = 0; i < CLASSES; i++) {
        assert_int_equal(handle_of(registry, classes[i].ids[0]), i % 3 ? 10 * (i + 1) : 0);
        assert_int_equal(capture(registry, agent, 10 * (i + 1)), i % 3 ? classes[i].ids[0] : 0);
    }
    destroy(registry);
}

TEST(a_hidden_class_goes_while_its_loader_lives_on)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "app", &loader));
    struct loaded host = load_in(registry, loader, 10), hidden = load_in(registry, loader, 20);
    assert_ok(mid_class_unload(registry, hidden.klass));
    collect(registry);
    assert_int_equal(state_of(registry, hidden.ids[0]), MID_STALE);
    assert_int_equal(state_of(registry, host.ids[0]), MID_LIVE);
    assert_int_equal(state_of(registry, load_in(registry, loader, 30).ids[0]), MID_LIVE);
    destroy(registry);
}

TEST(a_stale_unload_spares_whatever_took_the_record)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_loader old_loader, new_loader;
    assert_ok(mid_loader_register(registry, NULL, &old_loader));
    struct loaded old = load_in(registry, old_loader, 10);
    assert_ok(mid_loader_unload(registry, old_loader));
    collect(registry);
    assert_ok(mid_loader_register(registry, NULL, &new_loader));
    struct loaded new = load_in(registry, new_loader, 10);

    assert_int_equal(mid_class_unload(registry, old.klass), MID_E_UNLOADED);
    assert_int_equal(mid_loader_unload(registry, old_loader), MID_E_UNLOADED);
    collect(registry);
    assert_int_equal(state_of(registry, new.ids[0]), MID_LIVE);
    destroy(registry);
}

struct notice {
    int count;
    mid_class klass;
    void *cookie;
};

static void record_notice(void *context, mid_class klass, void *cookie)
{
    struct notice *notice = context;
    *notice = (struct notice){notice->count + 1, klass, cookie};
}

TEST(the_runtime_is_told_only_after_a_reader_of_the_handle_is_done)
{
    for (uint32_t mode = 0; mode <= MID_RECLAIM; mode++) {
        struct notice notice = {0};
        mid_registry *registry =
            create_with((mid_registry_options){.flags = mode | MID_HOST_COLLECTS,
                                               .on_metadata_free = record_notice,
                                               .context = &notice});
        attach_without_callback(registry);
        struct loaded loaded = load(registry, 10);
        mid_section section = begin(registry, MID_NO_AGENT);
        assert_ok(mid_class_unload(registry, loaded.klass));
        for (int tries = 0; tries < 10; tries++)
            assert_int_equal(mid_collect(registry), MID_E_PENDING);
        assert_int_equal(notice.count, 0);

        mid_read_end(&section);
        collect(registry);
        assert_int_equal(notice.count, 1);
        assert_int_equal(notice.klass, loaded.klass);
        assert_ptr_equal(notice.cookie, (void *)10);
        destroy(registry);
        assert_int_equal(notice.count, 1);
    }
}

TEST(destroy_gives_the_notices_still_due_and_no_others)
{
    struct notice notice = {0};
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_HOST_COLLECTS, .on_metadata_free = record_notice, .context = &notice});
    load(registry, 10);
    assert_ok(mid_class_unload(registry, load(registry, 20).klass));
    destroy(registry);
    assert_int_equal(notice.count, 1);
    assert_ptr_equal(notice.cookie, (void *)20);
}

#define RACED_CLASSES 3000

static struct {
    mid_registry *registry;
    struct loaded classes[RACED_CLASSES];
    atomic_size_t position;
    atomic_int wins, faults;
} race;

static bool is_whole(const mid_method_info *info, mid_handle handle)
{
    if (info->state == MID_STALE)
        return info->handle == 0 && !*info->name;
    return info->handle == (info->state == MID_LIVE ? handle : 0) &&
           strtoull(info->name + 1, NULL, 10) == handle &&
           strtoull(info->class_name + 1, NULL, 10) == handle && info->line_count == 2;
}

static mid_state check_raced_class(size_t i)
{
    mid_section section;
    mid_method_info info;
    mid_read_begin(race.registry, MID_NO_AGENT, &section);
    mid_resolve(&section, race.classes[i].ids[0], &info, sizeof info);
    race.faults += !is_whole(&info, 10 * (i + 1));
    mid_read_end(&section);
    return info.state;
}

static void *unload_all(void *unused)
{
    for (size_t i; (i = race.position) < RACED_CLASSES;) {
        check_raced_class(i);
        race.wins += mid_class_unload(race.registry, race.classes[i].klass) == MID_OK;
        race.faults += check_raced_class(i) == MID_LIVE;
        atomic_compare_exchange_strong(&race.position, &i, i + 1);
    }
    return unused;
}

TEST(racing_unloads_have_one_winner_and_readers_see_whole_records)
{
    race.registry = create_with((mid_registry_options){.flags = MID_PROVOKE_STALE});
    for (size_t i = 0; i < RACED_CLASSES; i++)
        race.classes[i] = load(race.registry, 10 * (i + 1));
    pthread_t first = start_thread(unload_all, NULL), second = start_thread(unload_all, NULL);
    for (size_t i; (i = race.position) < RACED_CLASSES;)
        check_raced_class(i);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    assert_int_equal(race.wins, RACED_CLASSES);
    assert_int_equal(race.faults, 0);
    destroy(race.registry);
}

TEST(a_loader_has_its_serial_and_age_until_it_is_freed)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    mid_loader first, second, third;
    mid_loader_info info, later;
    assert_ok(mid_loader_register(registry, "first", &first));
    sleep_ms(2);
    assert_ok(mid_loader_register(registry, "second", &second));
    assert_ok(mid_loader_get_info(registry, second, &later, sizeof later));
    assert_ok(mid_loader_get_info(registry, first, &info, sizeof info));
    assert_true(info.state == MID_LIVE && info.serial == 1 && later.serial == 2);
    assert_true(info.age_ns >= later.age_ns + 2000000);

    const struct loaded held = load_in(registry, first, 10);
    assert_int_equal(capture(registry, agent, 10), held.ids[0]);
    assert_ok(mid_loader_unload(registry, first));
    for (int collected = 0; collected < 2; collected++) {
        assert_ok(mid_loader_get_info(registry, first, &info, sizeof info));
        assert_true(info.state == MID_UNLOADED && info.serial == 1);
        collect(registry);
    }
    flush(registry, agent);
    collect(registry);
    assert_int_equal(mid_loader_get_info(registry, first, &info, sizeof info), MID_E_STALE);

    assert_ok(mid_loader_register(registry, "in the first one's record", &third));
    assert_int_equal(mid_loader_get_info(registry, first, &info, sizeof info), MID_E_STALE);
    assert_ok(mid_loader_get_info(registry, third, &info, sizeof info));
    assert_int_equal(info.serial, 3);
    assert_int_equal(mid_loader_get_info(registry, held.klass, &info, sizeof info), MID_E_INVALID);
    assert_int_equal(mid_loader_get_info(registry, MID_NO_LOADER, &info, sizeof info),
                     MID_E_INVALID);
    assert_int_equal(mid_loader_get_info(registry, third, &info, 8), MID_E_ARGUMENT);
    assert_int_equal(mid_loader_get_info(registry, third, NULL, sizeof info), MID_E_ARGUMENT);
    assert_int_equal(mid_loader_get_info(NULL, third, &info, sizeof info), MID_E_ARGUMENT);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_loader_has_its_serial_and_age_until_it_is_freed),
          cmocka_unit_test(an_unload_takes_effect_before_the_collector_runs),
          cmocka_unit_test(a_loader_takes_all_its_classes_and_no_others),
          cmocka_unit_test(classes_that_share_a_warning_with_an_unswept_unload_stay_live),
          cmocka_unit_test(a_hidden_class_goes_while_its_loader_lives_on),
          cmocka_unit_test(a_stale_unload_spares_whatever_took_the_record),
          cmocka_unit_test(the_runtime_is_told_only_after_a_reader_of_the_handle_is_done),
          cmocka_unit_test(destroy_gives_the_notices_still_due_and_no_others),
          cmocka_unit_test(racing_unloads_have_one_winner_and_readers_see_whole_records))

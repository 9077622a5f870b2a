/* The child of a fork goes on, whatever the parent's other threads were in the middle of. */
#include "sightings.h"
#include "stepper.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct scene scene;
static struct loaded victim;
static atomic_int notices;

static bool passes_in_child(void (*check)(void))
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        /* Or a failed assertion would go on to the next test. */
        setenv("CMOCKA_TEST_ABORT", "1", true);
        alarm(PATIENCE_MS / 1000);
        check();
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* Its handles are the parent's too, as a runtime's addresses would be. */
static void load_sample_and_unload(void)
{
    mid_registry *registry = scene.registry;
    for (int round = 0; round < 3; round++) {
        const struct loaded loaded = load(registry, 1000);
        assert_int_equal(capture(registry, scene.agent, 1001), loaded.ids[1]);
        mid_id id;
        const mid_sighting sighting = sighting_in(loaded.klass, 2000, round % 2 ? "pay" : "ship");
        assert_eventually(try_sight(&scene, sighting, &id) == MID_OK);
        assert_ok(mid_class_unload(registry, loaded.klass));
        assert_ok(mid_synchronize(registry, PATIENCE_MS));
        assert_string_equal(name_of(registry, id), sighting.name);
        assert_string_equal(name_of(registry, loaded.ids[1]), "m1001");
        assert_eventually((flush(registry, scene.agent), stats_of(registry).unloaded_blocks == 0));
    }
}

static void work_and_destroy(void)
{
    load_sample_and_unload();
    assert_ok(mid_registry_destroy(scene.registry));
}

static void work_and_fork_again(void)
{
    assert_true(passes_in_child(work_and_destroy));
    work_and_destroy();
}

static atomic_bool is_over;

static void *churn_without_end(void *first_handle)
{
    mid_registry *registry = scene.registry;
    const mid_handle handle = (mid_handle)first_handle;
    while (!is_over) {
        mid_loader loader;
        mid_id id;
        mid_loader_register(registry, "churned", &loader);
        const struct loaded loaded = load_in(registry, loader, handle);
        try_sight(&scene, sighting_in(loaded.klass, handle + 50, "sighted"), &id);
        mid_class_unload(registry, load_in(registry, loader, handle + 10).klass);
        mid_loader_unload(registry, loader);
        flush(registry, scene.agent);
        if (handle == 100)
            mid_agent_detach(registry, attach_holder(registry));
    }
    return NULL;
}

/* A class that the vanished threads had loaded stays live, but nothing stays half unloaded. */
TEST(children_of_a_busy_parent_have_right_names_and_free_what_they_unload)
{
    scene = scene_in(create_with((mid_registry_options){.flags = MID_PROVOKE_STALE,
                                                        .on_metadata_free = count_notice,
                                                        .context = &notices}),
                     64);
    const pthread_t threads[] = {start_thread(churn_without_end, (void *)100),
                                 start_thread(churn_without_end, (void *)200)};
    int passed = 0;
    while (passed < 150 && passes_in_child(passed % 10 ? work_and_destroy : work_and_fork_again))
        passed++;
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(passed, 150);
    work_and_destroy();
}

static void sight_and_unload_far_more_than_the_reserve(void)
{
    for (int round = 1; round <= 50; round++) {
        const mid_class klass = load_empty(scene.registry, MID_NO_LOADER);
        for (mid_handle handle = 1; handle <= 32; handle++) {
            mid_id id;
            assert_eventually(try_sight(&scene, sighting_in(klass, handle, "pay"), &id) == MID_OK);
        }
        assert_ok(mid_class_unload(scene.registry, klass));
    }
    assert_eventually(notices == 50);
    assert_int_equal(stats_of(scene.registry).sighted_methods, 50 * 32);
}

TEST(with_no_flag_a_child_has_its_reserve_refilled_and_gets_its_notices)
{
    notices = 0;
    scene = scene_in(
        create_with((mid_registry_options){.on_metadata_free = count_notice, .context = &notices}),
        64);
    assert_true(passes_in_child(sight_and_unload_far_more_than_the_reserve));
    destroy(scene.registry);
}

static void *sight_without_end(void *handle)
{
    for (mid_id id; !is_over;)
        try_sight(&scene, sighting_in(scene.klass, (mid_handle)handle, "pay"), &id);
    return NULL;
}

static void check_that_it_has_followed(void)
{
    stats_of(scene.registry);
}

/* With more threads than cores, one is nearly always stopped in the middle of its call. */
TEST(threads_that_keep_failing_to_sight_do_not_keep_the_fork_waiting)
{
    scene = stepped_scene(1);
    is_over = false;
    pthread_t threads[48];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(sight_without_end, (void *)(i + 1));
    const bool passed = passes_in_child(check_that_it_has_followed);
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(passed);
    destroy(scene.registry);
}

static mid_section own_section;

static void check_that_only_the_own_section_is_open(void)
{
    mid_method_info info;
    assert_ok(mid_resolve(&own_section, victim.ids[0], &info, sizeof info));
    assert_ok(mid_class_unload(scene.registry, victim.klass));
    assert_int_equal(mid_collect(scene.registry), MID_E_PENDING);
    assert_string_equal(info.name, "m10");
    mid_read_end(&own_section);
    collect(scene.registry);
    assert_int_equal(state_of(scene.registry, victim.ids[0]), MID_STALE);
    assert_ok(mid_registry_destroy(scene.registry));
}

static void *stall_in_section(void *stall)
{
    mid_section section;
    mid_read_begin(scene.registry, MID_NO_AGENT, &section);
    stall_here(stall);
    mid_read_end(&section);
    return NULL;
}

TEST(the_section_of_the_thread_that_forks_goes_on)
{
    scene = stepped_scene(1);
    victim = load(scene.registry, 10);
    struct stall stall = {0};
    const pthread_t reader = start_thread(stall_in_section, &stall);
    assert_eventually(stall.arrivals == 1);
    own_section = begin(scene.registry, scene.agent);
    const bool passed = passes_in_child(check_that_only_the_own_section_is_open);
    mid_read_end(&own_section);
    stall.released = true;
    pthread_join(reader, NULL);
    assert_true(passed);
    destroy(scene.registry);
}

static struct stall in_notice, in_announcement;
static atomic_int asked;

static void stall_in_second_notice(void *context, mid_class klass, void *cookie)
{
    (void)context, (void)klass;
    assert_non_null(cookie);
    if (++notices == 2)
        stall_here(&in_notice);
}

static mid_answer stall_in_second_answer(void *context, const mid_unloaded_block *block)
{
    (void)context, (void)block;
    if (++asked == 2)
        stall_here(&in_announcement);
    return MID_RELEASE;
}

static void *collect_once(void *registry)
{
    mid_collect(registry);
    return NULL;
}

static void check_the_rest_of_the_batches(void)
{
    collect(scene.registry);
    assert_int_equal(notices, 3);
    assert_int_equal(asked, 4);
    assert_int_equal(stats_of(scene.registry).freed_classes, 3);
}

TEST(callbacks_that_were_stalled_do_not_hold_up_the_fork_and_their_batches_go_on)
{
    notices = 0;
    mid_registry *registry = scene.registry =
        create_with((mid_registry_options){.flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS,
                                           .on_metadata_free = stall_in_second_notice});
    attach(registry, "stalled", stall_in_second_answer, NULL);
    for (mid_handle handle = 10; handle <= 30; handle += 10)
        assert_ok(mid_class_unload(registry, load(registry, handle).klass));
    const pthread_t noticer = start_thread(collect_once, registry);
    assert_eventually(in_notice.arrivals == 1);
    const pthread_t announcer = start_thread(collect_once, registry);
    assert_eventually(in_announcement.arrivals == 1);

    const bool passed = passes_in_child(check_the_rest_of_the_batches);
    in_notice.released = in_announcement.released = true;
    pthread_join(noticer, NULL);
    pthread_join(announcer, NULL);
    assert_true(passed);
    destroy(registry);
}

static void check_refusal(void)
{
    assert_int_equal(mid_collect(scene.registry), MID_E_FORKED);
    assert_int_equal(mid_method_retire(scene.registry, victim.ids[0]), MID_E_FORKED);
    assert_int_equal(mid_synchronize(scene.registry, 1), MID_E_FORKED);
    assert_int_equal(mid_synchronize_poll(scene.registry, 1), MID_E_FORKED);
    assert_int_equal(mid_registry_destroy(scene.registry), MID_E_FORKED);
    assert_ok(mid_class_unload(scene.registry, victim.klass));
    assert_string_equal(name_of(scene.registry, victim.ids[0]), "m20");
}

static void fork_in_notice(void *passed, mid_class klass, void *cookie)
{
    (void)klass, (void)cookie;
    *(bool *)passed = passes_in_child(check_refusal);
}

TEST(the_child_of_a_fork_in_a_callback_is_refused)
{
    bool passed = false;
    scene.registry =
        create_with((mid_registry_options){.flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS,
                                           .on_metadata_free = fork_in_notice,
                                           .context = &passed});
    victim = load(scene.registry, 20);
    churn(scene.registry, MID_NO_AGENT, 10);
    assert_true(passed);
    destroy(scene.registry);
}

static pthread_mutex_t class_table = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t early_table = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_forking, has_table, early_handler_is_on;

static void lock_table(void)
{
    is_forking = !early_handler_is_on;
    pthread_mutex_lock(&class_table);
}

static void unlock_table(void)
{
    pthread_mutex_unlock(&class_table);
}

/* Before any registry, as a runtime's start-up would. */
__attribute__((constructor)) static void guard_table_over_forks(void)
{
    pthread_atfork(lock_table, unlock_table, unlock_table);
}

static void *load_under_table_once_forking(void *unused)
{
    pthread_mutex_lock(&class_table);
    has_table = true;
    assert_eventually(is_forking);
    load(scene.registry, 10);
    unlock_table();
    return unused;
}

TEST(the_fork_takes_the_hosts_lock_first_as_its_threads_do)
{
    scene = scene_in(
        create_with((mid_registry_options){.flags = MID_PROVOKE_STALE | MID_FOLLOW_FORK}), 64);
    is_forking = false;
    const pthread_t loader = start_thread(load_under_table_once_forking, NULL);
    assert_eventually(has_table);
    assert_true(passes_in_child(work_and_destroy));
    pthread_join(loader, NULL);
    destroy(scene.registry);
}

static void lock_table_early(void)
{
    if (early_handler_is_on) {
        is_forking = true;
        pthread_mutex_lock(&early_table);
    }
}

static void unlock_table_early(void)
{
    if (early_handler_is_on)
        pthread_mutex_unlock(&early_table);
}

static void guard_table_before_the_library(void)
{
    pthread_atfork(lock_table_early, unlock_table_early, unlock_table_early);
}

#ifdef __GLIBC__
#define EARLIEST ".preinit_array"
#else /* musl has none, but its build links the library statically */
#define EARLIEST ".init_array.00001"
#endif

static void (*const before_constructors)(void)
    __attribute__((section(EARLIEST), used)) = guard_table_before_the_library;

static void *call_under_early_table_once_forking(void *unused)
{
    pthread_mutex_lock(&early_table);
    has_table = true;
    assert_eventually(is_forking);
    destroy(create_stepped(0));
    load(scene.registry, 10);
    pthread_mutex_unlock(&early_table);
    return unused;
}

/* As when the library is loaded later than its host. The fork has us first, and then that lock. */
TEST(a_hosts_older_handler_costs_the_child_its_registry_but_is_no_deadlock)
{
    scene = stepped_scene(1);
    victim = load(scene.registry, 20);
    has_table = is_forking = false;
    early_handler_is_on = true;
    const pthread_t loader = start_thread(call_under_early_table_once_forking, NULL);
    assert_eventually(has_table);
    assert_true(passes_in_child(check_refusal));
    pthread_join(loader, NULL);
    early_handler_is_on = false;
    assert_ok(mid_class_unload(scene.registry, victim.klass));
    destroy(scene.registry);
}

static atomic_int wakes;

static void count_wake(void *context)
{
    (void)context;
    wakes++;
}

static bool has_one_thread(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

static void check_that_threads_wait_for_a_locking_call(void)
{
    assert_ok(mid_class_unload(scene.registry, victim.klass));
    assert_true(has_one_thread());
    stats_of(scene.registry);
    assert_false(has_one_thread());
    assert_eventually(notices == 1);
}

static void check_that_on_work_waits_for_a_collect(void)
{
    wakes = 0;
    assert_ok(mid_class_unload(scene.registry, victim.klass));
    assert_int_equal(wakes, 0);
    collect(scene.registry);
    assert_int_equal(notices, 1);
    wakes = 0;
    assert_ok(mid_class_unload(scene.registry, load(scene.registry, 20).klass));
    assert_int_equal(wakes, 1);
}

TEST(nothing_runs_in_the_child_until_it_is_ready)
{
    for (int host_collects = 0; host_collects < 2; host_collects++) {
        notices = 0;
        scene.registry = create_with((mid_registry_options){
            .flags = MID_PROVOKE_STALE | (host_collects ? MID_HOST_COLLECTS : 0),
            .on_metadata_free = count_notice,
            .on_work = host_collects ? count_wake : NULL,
            .context = &notices});
        victim = load(scene.registry, 10);
        assert_true(passes_in_child(host_collects ? check_that_on_work_waits_for_a_collect
                                                  : check_that_threads_wait_for_a_locking_call));
        destroy(scene.registry);
    }
}

static long failed_steps, steps;

static void read_and_unload(void)
{
    mid_section section;
    mid_read_begin(scene.registry, scene.agent, &section);
    mid_class_unload(scene.registry, victim.klass);
    mid_read_end(&section);
}

static void check_that_the_unload_happened_or_not(void)
{
    const mid_status expected = handle_of(scene.registry, victim.ids[0]) ? MID_OK : MID_E_UNLOADED;
    collect(scene.registry);
    assert_int_equal(mid_class_unload(scene.registry, victim.klass), expected);
    collect(scene.registry);
    assert_int_equal(state_of(scene.registry, victim.ids[0]), MID_STALE);
    assert_int_equal(stats_of(scene.registry).freed_classes, 2);
    assert_ok(mid_registry_destroy(scene.registry));
}

static void *fork_and_check(void *unused)
{
    failed_steps += !passes_in_child(check_that_the_unload_happened_or_not);
    return unused;
}

static bool fork_at_step(long step)
{
    steps = step;
    pthread_join(start_thread(fork_and_check, NULL), NULL);
    return failed_steps == 0;
}

TEST(a_section_and_an_unload_may_be_abandoned_at_any_instruction)
{
    scene = scene_in(create_stepped(MID_PROVOKE_STALE), 1);
    assert_ok(mid_class_unload(scene.registry, load(scene.registry, 20).klass));
    victim = load(scene.registry, 10);
    run_stepwise(read_and_unload, fork_at_step);
    assert_int_equal(failed_steps, 0);
    assert_true(steps > 50);
    destroy(scene.registry);
}

RUN_TESTS(
    cmocka_unit_test(children_of_a_busy_parent_have_right_names_and_free_what_they_unload),
    cmocka_unit_test(with_no_flag_a_child_has_its_reserve_refilled_and_gets_its_notices),
    cmocka_unit_test(threads_that_keep_failing_to_sight_do_not_keep_the_fork_waiting),
    cmocka_unit_test(the_section_of_the_thread_that_forks_goes_on),
    cmocka_unit_test(callbacks_that_were_stalled_do_not_hold_up_the_fork_and_their_batches_go_on),
    cmocka_unit_test(the_child_of_a_fork_in_a_callback_is_refused),
    cmocka_unit_test(the_fork_takes_the_hosts_lock_first_as_its_threads_do),
    cmocka_unit_test(a_hosts_older_handler_costs_the_child_its_registry_but_is_no_deadlock),
    cmocka_unit_test(nothing_runs_in_the_child_until_it_is_ready),
    cmocka_unit_test(a_section_and_an_unload_may_be_abandoned_at_any_instruction))

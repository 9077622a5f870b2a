/* The collector's threads, the host's collect, synchronize, and calls that must not deadlock. */
#include "support.h"

#include <glob.h>
#include <signal.h>
#include <unistd.h>

static void *collect_once(void *registry)
{
    mid_collect(registry);
    return NULL;
}

TEST(a_stalled_agent_holds_up_neither_notices_nor_synchronize)
{
    atomic_int notices = 0;
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_RECLAIM, .on_metadata_free = count_notice, .context = &notices});
    struct stall stall = {0};
    attach(registry, "stalled", stalling_callback, &stall);
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_eventually(stall.arrivals == 1);
    assert_ok(mid_class_unload(registry, load(registry, 20).klass));
    assert_eventually(atomic_load(&notices) == 2);
    assert_ok(mid_synchronize(registry, PATIENCE_MS));
    assert_int_equal(stats_of(registry).freed_blocks, 0);
    stall.released = true;
    assert_eventually(stats_of(registry).freed_blocks == 2);
    destroy(registry);
}

struct host {
    atomic_int notices; /* first, for count_notice() */
    atomic_int wakes;
};

static void count_wake(void *host)
{
    ((struct host *)host)->wakes++;
}

static mid_registry *create_hosted(struct host *host)
{
    return create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                              .on_metadata_free = count_notice,
                                              .on_work = count_wake,
                                              .context = host});
}

TEST(a_second_host_thread_gives_notices_past_a_stalled_agent)
{
    struct host host = {0};
    mid_registry *registry = create_hosted(&host);
    struct stall stall = {0};
    attach(registry, "stalled", stalling_callback, &stall);
    struct loaded first = load(registry, 10), second = load(registry, 20);
    assert_ok(mid_class_unload(registry, first.klass));
    pthread_t thread = start_thread(collect_once, registry);
    assert_eventually(stall.arrivals == 1);

    host.wakes = 0;
    assert_ok(mid_class_unload(registry, second.klass));
    assert_int_equal(host.wakes, 1);
    assert_int_equal(mid_collect(registry), MID_E_PENDING);
    assert_int_equal(host.notices, 2);
    stall.released = true;
    pthread_join(thread, NULL);
    collect(registry);
    assert_int_equal(stats_of(registry).freed_blocks, 2);
    destroy(registry);
}

TEST(the_host_is_woken_once_for_each_spell_of_work)
{
    struct host host = {0};
    mid_registry *registry = create_hosted(&host);
    mid_agent agent = attach_holder(registry);
    struct loaded first = load(registry, 10), second = load(registry, 20);
    capture(registry, agent, 10);
    assert_int_equal(host.wakes, 0);
    assert_ok(mid_class_unload(registry, first.klass));
    assert_ok(mid_class_unload(registry, second.klass));
    assert_int_equal(host.wakes, 1);
    collect(registry);
    assert_int_equal(mid_class_unload(registry, first.klass), MID_E_UNLOADED);
    assert_int_equal(host.wakes, 1);
    flush(registry, agent);
    assert_int_equal(host.wakes, 2);
    destroy(registry);
}

TEST(synchronize_waits_for_open_sections_but_not_later_ones)
{
    mid_registry *registry = create_stepped(0);
    assert_ok(mid_synchronize(registry, 0));
    mid_section early = begin(registry, MID_NO_AGENT);
    mid_grace grace;
    assert_ok(mid_synchronize_start(registry, &grace));
    mid_section late = begin(registry, MID_NO_AGENT);
    assert_int_equal(mid_synchronize(registry, 5), MID_E_TIMEOUT);
    assert_int_equal(mid_synchronize_poll(registry, grace), MID_E_PENDING);
    mid_read_end(&early);
    assert_ok(mid_synchronize_poll(registry, grace));
    assert_int_equal(mid_synchronize_poll(registry, UINT64_MAX), MID_E_INVALID);

    assert_int_equal(mid_synchronize(registry, 0), MID_E_TIMEOUT);
    assert_ok(mid_synchronize_poll(registry, grace));
    mid_read_end(&late);
    assert_ok(mid_synchronize(registry, 0));
    destroy(registry);
}

static struct {
    mid_registry *registry;
    mid_agent agent;
    atomic_int refusals, successes;
} reentry;

static void try_calls_from_a_callback(void)
{
    const mid_status waiting[] = {mid_synchronize(reentry.registry, PATIENCE_MS),
                                  mid_agent_detach(reentry.registry, reentry.agent),
                                  mid_collect(reentry.registry),
                                  mid_registry_destroy(reentry.registry)};
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        reentry.refusals += waiting[i] == MID_E_IN_CALLBACK;
    mid_ticket ticket;
    reentry.successes += mid_ticket_take(reentry.registry, reentry.agent, &ticket) == MID_OK;
}

static mid_answer reenter_on_unload(void *context, const mid_unloaded_block *block)
{
    try_calls_from_a_callback();
    return mid_hold_if_captured(context, block);
}

static void reenter_on_notice(void *notices, mid_class klass, void *cookie)
{
    try_calls_from_a_callback();
    count_notice(notices, klass, cookie);
}

TEST(a_callback_may_lock_but_gets_a_status_for_waiting)
{
    for (uint32_t flags = 0; flags <= MID_HOST_COLLECTS; flags += MID_HOST_COLLECTS) {
        atomic_int notices = 0;
        reentry.refusals = reentry.successes = 0;
        reentry.registry = create_with((mid_registry_options){
            .flags = flags, .on_metadata_free = reenter_on_notice, .context = &notices});
        reentry.agent = attach(reentry.registry, "reentrant", reenter_on_unload, NULL);
        assert_ok(mid_class_unload(reentry.registry, load(reentry.registry, 10).klass));
        assert_int_equal(mid_collect(reentry.registry), flags ? MID_OK : MID_E_UNSUPPORTED);
        assert_eventually(reentry.successes == 2);
        assert_int_equal(reentry.refusals, 8);
        destroy(reentry.registry);
    }
}

TEST(destroy_refuses_while_a_section_is_open_and_the_registry_goes_on)
{
    mid_registry *registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    mid_section section = begin(registry, attach_holder(registry));
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_int_equal(mid_registry_destroy(registry), MID_E_BUSY);
    mid_read_end(&section);
    assert_eventually(stats_of(registry).freed_blocks == 1);
    destroy(registry);
}

static mid_answer check_signal_mask(void *blocked, const mid_unloaded_block *block)
{
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    *(atomic_int *)blocked +=
        sigismember(&mask, SIGPROF) + sigismember(&mask, SIGTERM) - sigismember(&mask, SIGSEGV);
    return mid_hold_if_captured(NULL, block);
}

static void check_signal_mask_on_notice(void *blocked, mid_class klass, void *cookie)
{
    (void)klass;
    (void)cookie;
    check_signal_mask(blocked, NULL);
}

/* The context switches of the registry's threads, which have names that start with "mid-". */
static long collector_switches(void)
{
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &tasks), 0);
    long total = 0;
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char status[8192] = {0};
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        if (file && fread(status, 1, sizeof status - 1, file) > 0 && strstr(status, "Name:\tmid-"))
            total += strtol(strchr(strstr(status, "voluntary_ctxt_switches"), '\t'), NULL, 10);
        if (file)
            fclose(file);
    }
    globfree(&tasks);
    return total;
}

static bool collector_stays_asleep(void)
{
    long before = collector_switches();
    sleep_ms(100);
    return before > 0 && collector_switches() == before;
}

TEST(the_collector_blocks_all_but_faults_and_sleeps_when_idle)
{
    atomic_int blocked = 0;
    mid_registry *registry =
        create_with((mid_registry_options){.flags = MID_RECLAIM,
                                           .on_metadata_free = check_signal_mask_on_notice,
                                           .context = &blocked});
    attach(registry, "masked", check_signal_mask, &blocked);
    check_signal_mask(&blocked, NULL);
    assert_int_equal(blocked, 0);
    assert_ok(mid_class_unload(registry, load(registry, 10).klass));
    assert_eventually(stats_of(registry).freed_classes == 1);
    assert_int_equal(blocked, 4);
    for (int tries = 0; !collector_stays_asleep(); tries++)
        assert_true(tries < 100);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_stalled_agent_holds_up_neither_notices_nor_synchronize),
          cmocka_unit_test(a_second_host_thread_gives_notices_past_a_stalled_agent),
          cmocka_unit_test(the_host_is_woken_once_for_each_spell_of_work),
          cmocka_unit_test(synchronize_waits_for_open_sections_but_not_later_ones),
          cmocka_unit_test(a_callback_may_lock_but_gets_a_status_for_waiting),
          cmocka_unit_test(destroy_refuses_while_a_section_is_open_and_the_registry_goes_on),
          cmocka_unit_test(the_collector_blocks_all_but_faults_and_sleeps_when_idle))

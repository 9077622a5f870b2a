/* Calls on a thread that has a cancellation pending. */
#include "support.h"

#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

static struct {
    void (*calls)(void);
    int failed_line;
    bool completed;
    FILE *sink;
    atomic_int callbacks;
} doomed;

#define EXPECT(status, call) ((call) == (status) ? (void)0 : (void)(doomed.failed_line = __LINE__))

static void *run_with_a_cancellation_pending(void *unused)
{
    pthread_cancel(pthread_self());
    doomed.calls();
    doomed.completed = true;
    pthread_testcancel();
    return unused;
}

/* The calls complete, and the cancellation is still there afterwards. */
static void assert_no_cancellation_point(void (*calls)(void))
{
    doomed.calls = calls;
    doomed.completed = false;
    doomed.sink = open_file("/dev/null", "w");
    void *result = NULL;
    pthread_join(start_thread(run_with_a_cancellation_pending, NULL), &result);
    assert_true(doomed.completed);
    assert_int_equal(doomed.failed_line, 0);
    assert_ptr_equal(result, PTHREAD_CANCELED);
    fclose(doomed.sink);
}

/* Each callback reaches a cancellation point, as one that logs would. */
static void on_work(void *context)
{
    (void)context;
    pthread_testcancel();
    doomed.callbacks++;
}

static void on_event(void *context, const mid_event *event)
{
    (void)context, (void)event;
    pthread_testcancel();
}

static void on_notice(void *context, mid_class klass, void *cookie)
{
    (void)context, (void)klass, (void)cookie;
    pthread_testcancel();
    doomed.callbacks++;
}

static mid_answer on_unload(void *context, const mid_unloaded_block *block)
{
    (void)context, (void)block;
    pthread_testcancel();
    doomed.callbacks++;
    return MID_HOLD;
}

static void use_a_registry(uint32_t flags)
{
    mid_registry *registry = NULL;
    mid_registry_options options = {sizeof options, flags | MID_RECLAIM | MID_RECORD_STACKS,
                                    .on_metadata_free = on_notice,
                                    .on_work = flags ? on_work : NULL};
    EXPECT(MID_OK, mid_registry_create(&options, &registry));
    EXPECT(MID_OK, mid_events_start(registry, on_event, NULL, MID_EVENTS_WITH_STACKS, NULL, 0));
    mid_agent agent = MID_NO_AGENT;
    mid_agent_options self = {sizeof self, "doomed", on_unload, NULL};
    EXPECT(MID_OK, mid_agent_attach(registry, &self, &agent));
    struct loaded first, last;
    EXPECT(MID_OK, try_load(registry, MID_NO_LOADER, 10, &first));
    EXPECT(MID_OK, try_load(registry, MID_NO_LOADER, 20, &last));
    EXPECT(MID_OK, mid_class_unload(registry, first.klass));
    EXPECT(flags ? MID_OK : MID_E_UNSUPPORTED, mid_collect(registry));

    mid_section section;
    mid_id id;
    EXPECT(MID_OK, mid_registry_reserve(registry, 4, 0));
    EXPECT(MID_OK, mid_read_begin(registry, agent, &section));
    EXPECT(MID_OK,
           mid_capture_method(&section,
                              &(mid_sighting){sizeof(mid_sighting), 30, .klass = last.klass}, &id));
    EXPECT(MID_E_TIMEOUT, mid_synchronize(registry, 2));
    EXPECT(MID_E_BUSY, mid_registry_destroy(registry));
    mid_read_end(&section);
    EXPECT(MID_OK, mid_report_write(registry, MID_REPORT_TEXT, doomed.sink));
    EXPECT(MID_OK, mid_describe_registers(registry, &(ucontext_t){0}, fileno(doomed.sink)));

    EXPECT(MID_OK, mid_agent_detach(registry, agent));
    EXPECT(MID_OK, mid_class_unload(registry, last.klass));
    EXPECT(MID_OK, mid_registry_destroy(registry));
}

static void use_both_kinds(void)
{
    use_a_registry(MID_HOST_COLLECTS);
    EXPECT(5, doomed.callbacks); /* two wakes, two notices and an announcement */
    use_a_registry(0);
}

TEST(no_call_is_a_cancellation_point)
{
    assert_no_cancellation_point(use_both_kinds);
}

static void outrun_a_reader(void)
{
    mid_registry *registry = NULL;
    mid_section section;
    mid_stats stats = {0};
    EXPECT(MID_OK, mid_registry_create(NULL, &registry));
    EXPECT(MID_OK, mid_read_begin(registry, MID_NO_AGENT, &section));
    while (stats.slowed_calls == 0 && !doomed.failed_line) {
        struct loaded loaded;
        EXPECT(MID_OK, try_load(registry, MID_NO_LOADER, 10, &loaded));
        EXPECT(MID_OK, mid_registry_stats(registry, &stats, sizeof stats));
    }
    mid_read_end(&section);
    EXPECT(MID_OK, mid_registry_destroy(registry));
}

TEST(nor_is_a_registration_that_is_slowed)
{
    assert_no_cancellation_point(outrun_a_reader);
}

static struct {
    mid_registry *registry;
    int never_written[2];
    atomic_bool is_in_section, is_cancelled;
    bool naps;
} blocked;

static void keep_a_section_open(int signal)
{
    (void)signal;
    mid_section section;
    mid_read_begin(blocked.registry, MID_NO_AGENT, &section);
    blocked.is_in_section = true;
    while (!blocked.is_cancelled)
        continue;
    if (blocked.naps)
        sleep_ms(1);
    mid_read_end(&section);
}

static void *read_for_ever(void *unused)
{
    for (char byte; read(blocked.never_written[0], &byte, 1) != 0;)
        continue;
    return unused;
}

/* During read(), glibc up to 2.40 may cancel the thread at any instruction of a handler. */
TEST(a_section_in_a_handler_ends_before_its_blocked_thread_is_cancelled)
{
    blocked.registry = create_stepped(0);
    assert_int_equal(pipe(blocked.never_written), 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = keep_a_section_open}, NULL);
    for (int naps = 0; naps < 2; naps++) {
        blocked.naps = naps;
        blocked.is_in_section = blocked.is_cancelled = false;
        const pthread_t thread = start_thread(read_for_ever, NULL);
        sleep_ms(20);
        pthread_kill(thread, SIGUSR1);
        assert_eventually(blocked.is_in_section);
        pthread_cancel(thread);
        sleep_ms(20);
        blocked.is_cancelled = true;
        void *result;
        pthread_join(thread, &result);
        assert_ptr_equal(result, PTHREAD_CANCELED);
        assert_ok(mid_synchronize(blocked.registry, 0));
    }
    destroy(blocked.registry);
}

static void end_sections_out_of_order(void)
{
    mid_registry *registry = NULL;
    mid_section first, second;
    EXPECT(MID_OK, mid_registry_create(NULL, &registry));
    EXPECT(MID_OK, mid_read_begin(registry, MID_NO_AGENT, &first));
    pthread_testcancel();
    EXPECT(MID_OK, mid_read_begin(registry, MID_NO_AGENT, &second));
    mid_read_end(&first);
    mid_read_end(&second);
    EXPECT(MID_OK, mid_registry_destroy(registry));
}

TEST(a_thread_can_be_cancelled_again_in_whatever_order_its_sections_end)
{
    assert_no_cancellation_point(end_sections_out_of_order);
}

RUN_TESTS(cmocka_unit_test(no_call_is_a_cancellation_point),
          cmocka_unit_test(a_section_in_a_handler_ends_before_its_blocked_thread_is_cancelled),
          cmocka_unit_test(a_thread_can_be_cancelled_again_in_whatever_order_its_sections_end),
          cmocka_unit_test(nor_is_a_registration_that_is_slowed))

/*
 * Long work under the mutex comes in slices. The linker's --wrap shows each pause between two, so
 * the work is counted, not timed, and a test can act in a pause as another thread would.
 */
#include "support.h"

#include "api/registry.h"

#define CLASSES ((size_t)20 * MIDP_SLICE_STEPS)
#define MOST_EVENTS_A_STEP 7 /* freeing a block, its three pieces, and its class and loader */

static mid_registry *registry;

static struct watch {
    size_t pauses, events_in_slice, most_events, frees_under_the_mutex;
    void (*in_pause)(void);
    atomic_bool naps_wait_for_a_visitor, visited;
} watch;

static _Thread_local bool is_watched;

WRAP(int, pthread_mutex_unlock, pthread_mutex_t *mutex)
{
    int error = __real_pthread_mutex_unlock(mutex);
    if (!is_watched || mutex != &registry->base.lock.mutex)
        return error;
    watch.pauses++;
    watch.events_in_slice = 0;
    is_watched = false;
    if (watch.in_pause)
        watch.in_pause();
    is_watched = true;
    return error;
}

WRAP(void, free, void *memory)
{
    if (is_watched && role_is_mine(&registry->base.lock.holder))
        watch.frees_under_the_mutex++;
    __real_free(memory);
}

/* However slow the machine, the visitor then wakes within the courtesy that it is shown. */
WRAP(int, nanosleep, const struct timespec *time, struct timespec *left)
{
    while (is_watched && watch.naps_wait_for_a_visitor && !watch.visited)
        sched_yield();
    return __real_nanosleep(time, left);
}

static void count_event(void *context, const mid_event *event)
{
    (void)context, (void)event;
    if (is_watched && ++watch.events_in_slice > watch.most_events)
        watch.most_events = watch.events_in_slice;
}

static void start_watching(void (*in_pause)(void))
{
    assert_ok(mid_events_start(registry, count_event, NULL, 0, NULL, 0));
    watch = (struct watch){.in_pause = in_pause};
    is_watched = true;
}

static void assert_sliced(size_t steps)
{
    is_watched = false;
    assert_uint_in_range(watch.pauses, steps / MIDP_SLICE_STEPS, SIZE_MAX);
    assert_uint_in_range(watch.most_events, 0, MOST_EVENTS_A_STEP * MIDP_SLICE_STEPS);
    assert_int_equal(watch.frees_under_the_mutex, 0);
}

static mid_id ids[CLASSES];

/* Classes of one method, whose handle is its number plus 1. */
static mid_loader load_many(mid_agent capturer)
{
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "a loader of many classes", &loader));
    for (size_t i = 0; i < CLASSES; i++) {
        mid_class klass;
        mid_class_def def = {sizeof def, loader, .name = "a class of one method"};
        mid_method_def method = {i + 1, .name = "the method"};
        assert_ok(mid_class_register(registry, &def, &method, 1, sizeof method, &ids[i], &klass));
        if (capturer != MID_NO_AGENT)
            capture(registry, capturer, i + 1);
    }
    return loader;
}

static void unload_many(mid_agent capturer)
{
    assert_ok(mid_loader_unload(registry, load_many(capturer)));
    collect(registry);
}

static void check_that_nothing_is_live(void)
{
    assert_int_equal(handle_of(registry, ids[0]), 0);
    assert_int_equal(handle_of(registry, ids[CLASSES - 1]), 0);
}

TEST(a_large_loader_is_swept_announced_and_freed_in_slices)
{
    for (int callbacks = 0; callbacks < 2; callbacks++) {
        atomic_int notices = 0;
        registry =
            create_with((mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                               .on_metadata_free = callbacks ? count_notice : NULL,
                                               .context = &notices});
        if (callbacks)
            attach_holder(registry);
        assert_ok(mid_loader_unload(registry, load_many(MID_NO_AGENT)));
        start_watching(check_that_nothing_is_live);
        collect(registry);
        /* Claim, sweep and end the class; settle and free its block; let the class go. */
        assert_sliced(6 * CLASSES);
        assert_int_equal(stats_of(registry).freed_classes, CLASSES);
        assert_int_equal(notices, callbacks ? CLASSES : 0);
        destroy(registry);
    }
}

static mid_class load_large_block(mid_handle first_handle)
{
    static mid_method_def methods[CLASSES];
    for (size_t i = 0; i < CLASSES; i++)
        methods[i] = (mid_method_def){.handle = first_handle + i};
    mid_class klass;
    mid_class_def def = {.size = sizeof def};
    assert_ok(mid_class_register(registry, &def, methods, CLASSES, sizeof *methods, ids, &klass));
    return klass;
}

TEST(so_is_one_large_block_even_for_a_call_that_wants_it_all_swept)
{
    registry = create_stepped(0);
    assert_ok(mid_class_unload(registry, load_large_block(1)));
    start_watching(check_that_nothing_is_live);
    assert_int_equal(stats_of(registry).live_methods, 0);
    assert_sliced(CLASSES);
    destroy(registry);
}

/* This one has one thread, and would take 20 s under TSan. */
#ifndef __SANITIZE_THREAD__
static size_t rebuilds_in_slice, most_rebuilds;

static void count_rebuild(void *context, const mid_event *event)
{
    (void)context;
    if (event->kind == MID_EVENT_ALLOCATE && event->tag == MID_TAG_INDEX &&
        ++rebuilds_in_slice > most_rebuilds)
        most_rebuilds = rebuilds_in_slice;
}

static void forget_rebuilds(void)
{
    rebuilds_in_slice = 0;
}

TEST(a_large_index_grows_one_shard_at_a_time)
{
    registry = create_stepped(0);
    mid_handle handle = 1;
    for (; handle < 80 * CLASSES; handle += CLASSES)
        load_large_block(handle);
    start_watching(forget_rebuilds);
    assert_ok(mid_events_start(registry, count_rebuild, NULL, 0, NULL, 0));
    for (; handle < 120 * CLASSES; handle += CLASSES)
        load_large_block(handle);
    is_watched = false;
    assert_int_equal(most_rebuilds, 1);
    assert_int_equal(handle_of(registry, ids[CLASSES - 1]), handle - 1);
    assert_int_equal(stats_of(registry).live_classes, 120);
    destroy(registry);
}
#endif

static void reuse_every_handle(void)
{
    watch.in_pause = NULL;
    load_large_block(1);
}

TEST(handles_that_are_reused_in_a_pause_keep_their_new_methods)
{
    registry = create_stepped(MID_RECLAIM);
    mid_class klass = load_large_block(1);
    mid_id second_block;
    assert_ok(mid_class_add_methods(registry, klass, &(mid_method_def){.handle = UINT32_MAX}, 1,
                                    sizeof(mid_method_def), &second_block));
    assert_ok(mid_class_unload(registry, klass));
    start_watching(reuse_every_handle);
    collect(registry);
    is_watched = false;
    collect(registry);
    assert_int_equal(state_of(registry, second_block), MID_STALE);
    for (size_t i = 0; i < CLASSES; i++)
        assert_int_equal(handle_of(registry, ids[i]), i + 1);
    assert_int_equal(stats_of(registry).live_methods, CLASSES);
    destroy(registry);
}

TEST(holds_pins_and_marks_go_in_slices)
{
    registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry), other = attach_holder(registry);
    churn(registry, other, UINT32_MAX);
    unload_many(agent);
    churn(registry, other, UINT32_MAX);
    start_watching(NULL);
    flush(registry, other); /* which has to pass all the first agent's */
    assert_sliced(CLASSES);

    for (size_t i = 0; i < CLASSES; i++)
        assert_ok(mid_pin(registry, agent, ids[i]));
    start_watching(NULL);
    flush(registry, agent);
    assert_sliced(CLASSES);
    start_watching(NULL);
    assert_ok(mid_agent_detach(registry, agent));
    assert_sliced(CLASSES);
    assert_int_equal(stats_of(registry).stale_blocks, CLASSES + 2);

    start_watching(NULL);
    attach_holder(registry);
    assert_sliced(CLASSES / 8 + MIDP_SLICE_STEPS);
    destroy(registry);
}

static size_t stale_when_closed;

static void close_the_gate(void)
{
    watch.in_pause = NULL;
    attach_without_callback(registry);
    stale_when_closed = stats_of(registry).stale_blocks;
}

TEST(a_gate_that_closes_in_a_pause_keeps_the_rest_of_the_backlog)
{
    registry = create_stepped(MID_RECLAIM);
    mid_agent legacy = attach_without_callback(registry);
    unload_many(MID_NO_AGENT);
    start_watching(close_the_gate);
    assert_ok(mid_agent_detach(registry, legacy));
    is_watched = false;
    collect(registry);
    assert_uint_in_range(stale_when_closed, 1, MIDP_SLICE_STEPS);
    assert_int_equal(stats_of(registry).unloaded_blocks, CLASSES - stale_when_closed);
    destroy(registry);
}

static mid_agent newcomer;
static mid_id newcomers_id;

static void attach_and_hold(void)
{
    watch.in_pause = NULL;
    newcomer = attach_holder(registry);
    newcomers_id = churn(registry, newcomer, UINT32_MAX).ids[0];
}

TEST(an_agent_that_attaches_in_a_pause_of_a_detach_keeps_its_holds)
{
    registry = create_stepped(MID_RECLAIM);
    mid_agent leaver = attach_holder(registry);
    unload_many(leaver);
    start_watching(attach_and_hold);
    assert_ok(mid_agent_detach(registry, leaver));
    is_watched = false;
    assert_int_equal(stats_of(registry).held_blocks, 1);
    assert_int_equal(state_of(registry, newcomers_id), MID_UNLOADED);
    flush(registry, newcomer);
    assert_int_equal(state_of(registry, newcomers_id), MID_STALE);
    destroy(registry);
}

static pthread_t visitor;
static uint64_t live_at_the_visit;

static void *visit(void *unused)
{
    mid_loader loader;
    mid_loader_register(registry, "visitor", &loader);
    return unused;
}

static void note_the_visit(void *context, const mid_event *event)
{
    (void)context, (void)event;
    if (!is_watched) {
        live_at_the_visit = registry->runtime.counts.live_classes;
        watch.visited = true;
    } else if (!atomic_exchange(&watch.naps_wait_for_a_visitor, true)) {
        visitor = start_thread(visit, NULL);
        while (read_counter(&registry->base.lock.arrivals) == 0)
            sched_yield();
    }
}

TEST(a_thread_that_waits_gets_the_mutex_at_the_first_pause)
{
    registry = create_stepped(MID_RECLAIM);
    assert_ok(mid_loader_unload(registry, load_many(MID_NO_AGENT)));
    watch = (struct watch){0};
    assert_ok(mid_events_start(registry, note_the_visit, NULL, 0, NULL, 0));
    is_watched = true;
    collect(registry);
    is_watched = false;
    pthread_join(visitor, NULL);
    assert_uint_in_range(live_at_the_visit, CLASSES - MIDP_SLICE_STEPS, CLASSES - 1);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(a_large_loader_is_swept_announced_and_freed_in_slices),
          cmocka_unit_test(so_is_one_large_block_even_for_a_call_that_wants_it_all_swept),
#ifndef __SANITIZE_THREAD__
          cmocka_unit_test(a_large_index_grows_one_shard_at_a_time),
#endif
          cmocka_unit_test(handles_that_are_reused_in_a_pause_keep_their_new_methods),
          cmocka_unit_test(holds_pins_and_marks_go_in_slices),
          cmocka_unit_test(a_gate_that_closes_in_a_pause_keeps_the_rest_of_the_backlog),
          cmocka_unit_test(an_agent_that_attaches_in_a_pause_of_a_detach_keeps_its_holds),
          cmocka_unit_test(a_thread_that_waits_gets_the_mutex_at_the_first_pause))

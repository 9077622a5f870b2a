/* Read sections, capture and resolve. */
#include "support.h"

#include <errno.h>
#include <signal.h>

TEST(capture_walks_frames_in_place_and_counts_misses)
{
    mid_registry *registry = create_stepped(0);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    struct {
        int bci;
        mid_handle method;
    } frames[] = {{1, 12}, {2, 777}, {3, 10}, {4, 0}};
    mid_id ids[4];
    mid_section section = begin(registry, agent);
    assert_ok(mid_capture(&section, &frames->method, 4, sizeof *frames, ids));
    assert_ok(mid_capture(&section, NULL, 0, 0, NULL));
    mid_read_end(&section);
    mid_id expected[] = {loaded.ids[2], 0, loaded.ids[0], 0};
    assert_memory_equal(ids, expected, sizeof ids);
    assert_int_equal(stats_of(registry).capture_misses, 2);
    destroy(registry);
}

TEST(a_deep_stack_is_captured_and_marked_to_its_last_frame)
{
    enum {
        DEPTH = 2 * 64 + 3
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded classes[DEPTH];
    mid_handle frames[DEPTH][3];
    for (size_t i = 0; i < DEPTH; i++) {
        classes[i] = load(registry, 10 * (i + 1));
        frames[i][0] = 10 * (i + 1) + (i % 7 == 1 ? CLASS_METHODS : 0);
    }
    mid_id ids[DEPTH + 1] = {[DEPTH] = 1};
    mid_section section = begin(registry, agent);
    assert_ok(mid_capture(&section, frames, DEPTH, sizeof *frames, ids));
    mid_read_end(&section);
    assert_int_equal(ids[DEPTH], 1);

    for (size_t i = 0; i < DEPTH; i++) {
        assert_int_equal(ids[i], i % 7 == 1 ? 0 : classes[i].ids[0]);
        assert_ok(mid_class_unload(registry, classes[i].klass));
        collect(registry);
        assert_int_equal(state_of(registry, classes[i].ids[0]), ids[i] ? MID_UNLOADED : MID_STALE);
    }
    assert_int_equal(stats_of(registry).capture_misses, (DEPTH + 5) / 7);
    destroy(registry);
}

TEST(mark_keeps_live_ids_and_zeroes_the_rest)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded marked = load(registry, 10), gone = load(registry, 20);
    assert_ok(mid_class_unload(registry, gone.klass));
    mid_id ids[] = {marked.ids[3], gone.ids[0], UINT64_MAX};
    mid_section section = begin(registry, agent);
    assert_ok(mid_mark(&section, ids, 3));
    mid_read_end(&section);
    mid_id expected[] = {marked.ids[3], 0, 0};
    assert_memory_equal(ids, expected, sizeof ids);

    assert_ok(mid_class_unload(registry, marked.klass));
    collect(registry);
    assert_int_equal(state_of(registry, marked.ids[3]), MID_UNLOADED);
    assert_int_equal(state_of(registry, gone.ids[0]), MID_STALE);
    destroy(registry);
}

TEST(a_batch_gives_each_word_its_own_answer)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded live = load(registry, 10), held = churn(registry, agent, 20);
    struct loaded stale = churn(registry, MID_NO_AGENT, 30);
    const mid_id kinds[] = {0, live.ids[1], held.ids[0], stale.ids[0]};

    /* Each kind at each position, since the fast path takes several words at a time. */
    enum {
        LENGTH = 64 + 8 + 3
    };
    for (mid_state state = MID_INVALID; state <= MID_STALE; state++) {
        for (size_t odd = 0; odd < LENGTH; odd++) {
            mid_id ids[LENGTH];
            mid_handle handles[LENGTH];
            mid_method_info infos[LENGTH];
            for (size_t i = 0; i < LENGTH; i++)
                ids[i] = kinds[i == odd ? state : MID_LIVE];
            mid_section section = begin(registry, agent);
            assert_ok(mid_resolve_handles(&section, ids, LENGTH, handles));
            assert_ok(mid_resolve_batch(&section, ids, LENGTH, infos, sizeof *infos));
            mid_read_end(&section);
            for (size_t i = 0; i < LENGTH; i++) {
                assert_int_equal(infos[i].state, i == odd ? state : MID_LIVE);
                assert_int_equal(handles[i], infos[i].state == MID_LIVE ? 11 : 0);
            }
        }
    }
    assert_int_equal(stats_of(registry).stale_resolves, 2 * LENGTH);
    destroy(registry);
}

TEST(any_word_resolves_to_a_status)
{
    /* The first and last generations come nearest to matching an entry that is all zeros. */
    const uint64_t seeds[] = {UINT64_C(1) << 24, 0xFFFFFF, 12345};
    /* In a small directory, many indexes share each entry. */
    const uint32_t capacities[] = {0, 1, 1024};
    for (size_t i = 0; i < COUNT_OF(seeds) * COUNT_OF(capacities); i++) {
        mid_registry *registry = create_with((mid_registry_options){
            .seed = seeds[i % COUNT_OF(seeds)], .max_blocks = capacities[i / COUNT_OF(seeds)]});
        struct loaded loaded = load(registry, 10);
        assert_int_equal(state_of(registry, (uintptr_t)registry), MID_INVALID);
        assert_int_equal(state_of(registry, loaded.ids[0] + CLASS_METHODS), MID_INVALID);
        for (int bit = 2; bit < 64; bit++)
            assert_int_equal(state_of(registry, loaded.ids[0] ^ UINT64_C(1) << bit), MID_INVALID);
        for (uint64_t index = 1; index < 64; index++) {
            assert_int_equal(state_of(registry, loaded.ids[0] + (index << 16)), MID_INVALID);
            assert_int_equal(state_of(registry, loaded.ids[0] - (index << 16)), MID_INVALID);
        }
        for (uint64_t near = 0; near < 6 << 16; near += 0x3FF) {
            if (near - loaded.ids[0] >= CLASS_METHODS)
                assert_int_equal(state_of(registry, near), MID_INVALID);
            assert_int_equal(state_of(registry, ~near), MID_INVALID);
        }
        uint64_t random = i;
        for (int words = 0; words < 10000; words++)
            assert_int_equal(state_of(registry, next_random(&random)), MID_INVALID);
        destroy(registry);
    }
}

TEST(a_copy_outlives_its_block_and_is_cut_to_fit)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    struct loaded loaded = load(registry, 1000);
    char whole[64];
    mid_method_info info, cut;
    assert_ok(
        mid_resolve_copy(registry, loaded.ids[0], whole + 1, sizeof whole - 1, &info, sizeof info));
    for (size_t size = 0; size < 37; size++) {
        char *buffer = test_malloc(size + 1);
        assert_int_equal(
            mid_resolve_copy(registry, loaded.ids[0], buffer + 1, size, &cut, sizeof cut),
            MID_E_TRUNCATED);
        assert_int_equal(strlen(cut.name), size < 6 ? (size ? size - 1 : 0) : 5);
        assert_memory_equal(cut.class_name, "C1000", strlen(cut.class_name));
        assert_int_equal(cut.line_count, 0);
        test_free(buffer);
    }

    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_int_equal(info.state, MID_LIVE);
    assert_int_equal(info.handle, 0);
    assert_string_equal(info.name, "m1000");
    assert_string_equal(info.source_file, "C.java");
    assert_int_equal(mid_line_at(&info, 5), 11);
    assert_int_equal(
        mid_resolve_copy(registry, loaded.ids[0], whole, sizeof whole, &info, sizeof info),
        MID_E_STALE);
    destroy(registry);
}

TEST(sections_nest_until_the_pool_is_empty)
{
    mid_registry *registry = create_with((mid_registry_options){.readers = 3});
    mid_agent agent = attach_holder(registry);
    mid_id id = load(registry, 10).ids[0];
    mid_section open[3], refused;
    for (size_t i = 0; i < 3; i++)
        open[i] = begin(registry, agent);
    assert_int_equal(mid_read_begin(registry, agent, &refused), MID_E_BUSY);
    char buffer[64];
    mid_method_info info;
    assert_int_equal(mid_resolve_copy(registry, id, buffer, sizeof buffer, &info, sizeof info),
                     MID_E_BUSY);
    assert_int_equal(stats_of(registry).busy_sections, 2);

    /* A refused section is closed: using it is harmless, and ending it frees nobody else's. */
    mid_id captured = 1;
    assert_int_equal(mid_capture(&refused, &(mid_handle){10}, 1, 8, &captured), MID_E_ARGUMENT);
    assert_int_equal(captured, 0);
    assert_int_equal(mid_resolve(&refused, id, &info, sizeof info), MID_E_ARGUMENT);
    assert_string_equal(info.name, "");
    mid_read_end(&refused);
    mid_read_end(NULL);
    mid_read_end(&open[1]);
    mid_section again = begin(registry, agent);
    mid_read_end(&open[1]);
    assert_int_equal(mid_read_begin(registry, agent, &refused), MID_E_BUSY);

    mid_read_end(&again);
    mid_read_end(&open[0]);
    mid_read_end(&open[2]);
    destroy(registry);
}

TEST(a_section_without_an_agent_cannot_capture)
{
    mid_registry *registry = create_stepped(0);
    mid_id id = load(registry, 10).ids[0];
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_int_equal(mid_mark(&section, &id, 1), MID_E_ARGUMENT);
    assert_int_equal(id, 0);
    mid_read_end(&section);
    destroy(registry);
}

static struct {
    mid_registry *registry;
    mid_agent agent;
    mid_id ids[2];
    int errno_after;
} sampled;

static void sample(int signal_number)
{
    (void)signal_number;
    int saved = errno;
    errno = EXDEV;
    mid_section section;
    const mid_handle stack[] = {10, 777};
    mid_read_begin(sampled.registry, sampled.agent, &section);
    mid_capture(&section, stack, 2, sizeof *stack, sampled.ids);
    mid_read_end(&section);
    sampled.errno_after = errno;
    errno = saved;
}

static void raise_under_the_mutex(void *raised, const mid_event *event)
{
    (void)event;
    if (!*(bool *)raised)
        raise(SIGUSR1);
    *(bool *)raised = true;
}

TEST(a_handler_captures_while_its_thread_has_the_mutex_and_a_section)
{
    sampled.registry = create_stepped(0);
    sampled.agent = attach_holder(sampled.registry);
    struct loaded loaded = load(sampled.registry, 10);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sample}, NULL);
    bool raised = false;
    assert_ok(mid_events_start(sampled.registry, raise_under_the_mutex, &raised, 0, NULL, 0));
    mid_section outer = begin(sampled.registry, sampled.agent);
    load(sampled.registry, 20);

    assert_int_equal(sampled.ids[0], loaded.ids[0]);
    assert_int_equal(sampled.ids[1], 0);
    assert_int_equal(sampled.errno_after, EXDEV);
    assert_int_equal(stats_of(sampled.registry).capture_misses, 1);
    /* The handler's section did not end the one that it interrupted. */
    assert_int_equal(mid_synchronize(sampled.registry, 0), MID_E_TIMEOUT);
    mid_read_end(&outer);
    destroy(sampled.registry);
}

TEST(a_miss_that_is_retracted_is_not_counted)
{
    mid_registry *registry = create_stepped(0);
    mid_id ids[3] = {0};
    mid_section section = begin(registry, attach_holder(registry));
    assert_ok(mid_mark(&section, ids, 3));
    assert_int_equal(mid_retract_misses(&section, 4), MID_E_ARGUMENT);
    assert_ok(mid_retract_misses(&section, 2));
    mid_read_end(&section);
    assert_int_equal(mid_retract_misses(&section, 0), MID_E_ARGUMENT);
    assert_int_equal(stats_of(registry).capture_misses, 1);
    destroy(registry);
}

TEST(of_lines_that_share_a_location_the_first_counts_there_and_the_last_after_it)
{
    const mid_line lines[] = {{0, 1}, {0, 6}, {9, 20}, {4, 7}, {4, 9}, {4, 8}};
    const mid_method_info info = {.lines = lines, .line_count = COUNT_OF(lines)};
    const uint32_t expected[] = {1, 6, 6, 6, 7, 8, 8, 8, 8, 20, 20};
    for (size_t location = 0; location < COUNT_OF(expected); location++)
        assert_int_equal(mid_line_at(&info, (int64_t)location), expected[location]);
}

RUN_TESTS(
    cmocka_unit_test(capture_walks_frames_in_place_and_counts_misses),
    cmocka_unit_test(a_miss_that_is_retracted_is_not_counted),
    cmocka_unit_test(of_lines_that_share_a_location_the_first_counts_there_and_the_last_after_it),
    cmocka_unit_test(a_deep_stack_is_captured_and_marked_to_its_last_frame),
    cmocka_unit_test(mark_keeps_live_ids_and_zeroes_the_rest),
    cmocka_unit_test(a_batch_gives_each_word_its_own_answer),
    cmocka_unit_test(any_word_resolves_to_a_status),
    cmocka_unit_test(a_copy_outlives_its_block_and_is_cut_to_fit),
    cmocka_unit_test(sections_nest_until_the_pool_is_empty),
    cmocka_unit_test(a_section_without_an_agent_cannot_capture),
    cmocka_unit_test(a_handler_captures_while_its_thread_has_the_mutex_and_a_section))

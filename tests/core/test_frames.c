/* A profiler's own frames: capturing in place, telling IDs apart, and pinning them together. */
#include "support.h"

enum kind {
    THREAD_ID = -2,
    SYMBOL = -1,
    FIRST_METHOD_KIND = 0,
    LAST_METHOD_KIND = 5,
    TIMESTAMP = 6,
};

/* Packed, since a profiler's need not be aligned. */
struct __attribute__((packed)) frame {
    int32_t kind;
    uint64_t word;
};

static mid_frames frames_of(struct frame *frames, size_t count)
{
    return (mid_frames){sizeof(mid_frames),
                        (char *)frames + offsetof(struct frame, word),
                        count,
                        sizeof *frames,
                        frames,
                        FIRST_METHOD_KIND,
                        LAST_METHOD_KIND};
}

static mid_status capture_in_place(mid_registry *registry, mid_agent agent, mid_frames frames)
{
    mid_section section = begin(registry, agent);
    const mid_status status = mid_capture_frames(&section, &frames);
    mid_read_end(&section);
    return status;
}

TEST(methods_become_ids_and_all_else_stays_even_if_it_equals_a_handle)
{
    mid_registry *registry = create_stepped(MID_RECLAIM | MID_TAGGED_IDS);
    const mid_agent agent = attach_holder(registry);
    const struct loaded loaded = load(registry, 10);
    struct frame frames[300];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = (struct frame){(int32_t)(i % 9) + THREAD_ID, 10 + i % 5};
    assert_ok(capture_in_place(registry, agent, frames_of(frames, COUNT_OF(frames))));

    uint64_t misses = 0;
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        const bool is_method = frames[i].kind > SYMBOL && frames[i].kind < TIMESTAMP;
        const bool is_known = is_method && i % 5 < CLASS_METHODS;
        assert_int_equal(frames[i].word, is_known ? loaded.ids[i % 5] : 10 + i % 5);
        assert_int_equal(MID_IS_TAGGED_ID(frames[i].word), is_known);
        misses += is_method && !is_known;
    }
    assert_int_equal(stats_of(registry).capture_misses, misses);
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_UNLOADED);
    destroy(registry);
}

TEST(bad_frames_are_refused_and_left_alone)
{
    mid_registry *registry = create_stepped(0);
    const mid_agent agent = attach_holder(registry);
    load(registry, 10);
    uint64_t word = 10;
    const struct {
        mid_frames frames;
        mid_status status;
    } cases[] = {
        {{.size = 8, &word, 1, 8}, MID_E_ARGUMENT},
        {{.size = sizeof(mid_frames), NULL, 1, 8}, MID_E_ARGUMENT},
        {{.size = sizeof(mid_frames), &word, 1, 7}, MID_E_ARGUMENT},
        {{.size = sizeof(mid_frames), &word, SIZE_MAX, 8}, MID_E_LIMIT},
        {{.size = sizeof(mid_frames)}, MID_OK},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(capture_in_place(registry, agent, cases[i].frames), cases[i].status);
        assert_int_equal(mid_pin_frames(registry, agent, &cases[i].frames), cases[i].status);
        assert_int_equal(mid_unpin_frames(registry, agent, &cases[i].frames), cases[i].status);
    }
    const mid_frames good = {.size = sizeof good, &word, 1, 8};
    assert_int_equal(capture_in_place(registry, MID_NO_AGENT, good), MID_E_ARGUMENT);
    assert_int_equal(mid_capture_frames(NULL, &good), MID_E_ARGUMENT);
    assert_int_equal(mid_pin_frames(registry, agent, NULL), MID_E_ARGUMENT);
    assert_ok(mid_agent_detach(registry, agent));
    assert_int_equal(mid_pin_frames(registry, agent, &good), MID_E_DETACHED);
    assert_int_equal(word, 10);
    destroy(registry);
}

TEST(a_tagged_id_is_no_address_and_no_number_whatever_the_seed_and_generation)
{
    const uint64_t others[] = {0, 1, UINT64_MAX, (uint64_t)INT32_MIN, INT64_MAX, (uintptr_t)others};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(MID_IS_TAGGED_ID(others[i]));

    const uint64_t seeds[] = {0, 1, MID_MAX_TAGGED_GENERATIONS - 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        mid_registry *registry = create_with((mid_registry_options){
            .flags = MID_RECLAIM | MID_HOST_COLLECTS | MID_TAGGED_IDS, .seed = seeds[i]});
        const mid_id first = churn(registry, MID_NO_AGENT, 10).ids[0];
        const mid_id next = churn(registry, MID_NO_AGENT, 10).ids[0];
        assert_true(MID_IS_TAGGED_ID(first) && MID_IS_TAGGED_ID(next));
        assert_true(MID_IS_TAGGED_ID(first + (next - first) * (MID_MAX_TAGGED_GENERATIONS - 1)));
        destroy(registry);
    }
    mid_registry *registry;
    const mid_registry_options too_many = {.size = sizeof too_many,
                                           .flags = MID_TAGGED_IDS,
                                           .generations = MID_MAX_TAGGED_GENERATIONS + 1};
    assert_int_equal(mid_registry_create(&too_many, &registry), MID_E_LIMIT);
}

TEST(pinned_frames_outlast_flushes_until_they_are_unpinned_as_often)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    const mid_agent agent = attach_holder(registry);
    const mid_id stale = churn(registry, MID_NO_AGENT, 10).ids[0];
    struct frame frames[1500] = {
        {0, stale}, {0, 12345}, {SYMBOL, churn(registry, agent, 10).ids[0]}};
    for (size_t i = 3; i < COUNT_OF(frames); i++)
        frames[i].word = i % 100 == 3 ? churn(registry, agent, 10).ids[0] : frames[i - 1].word;
    const mid_frames all = frames_of(frames, COUNT_OF(frames));
    assert_ok(mid_pin_frames(registry, agent, &all));
    assert_ok(mid_pin_frames(registry, agent, &all));

    for (int pins = 2; pins >= 0; pins--) {
        flush(registry, agent);
        collect(registry);
        assert_int_equal(state_of(registry, frames[2].word), MID_STALE);
        for (size_t i = 3; i < COUNT_OF(frames); i += 50)
            assert_int_equal(state_of(registry, frames[i].word), pins ? MID_UNLOADED : MID_STALE);
        assert_ok(mid_unpin_frames(registry, agent, &all));
    }
    destroy(registry);
}

TEST(lines_come_back_in_the_order_given)
{
    mid_registry *registry = create_stepped(0);
    const mid_line lines[] = {{9, 1}, {0, 7}, {4, 7}, {2, 3}};
    mid_class klass;
    const mid_id id = load_one(
        registry, "C", &(mid_method_def){.handle = 1, .lines = lines, .line_count = 4}, &klass);
    mid_method_info info;
    char symbols[256];
    assert_ok(mid_resolve_copy(registry, id, symbols, sizeof symbols, &info, sizeof info));
    assert_int_equal(info.line_count, COUNT_OF(lines));
    assert_memory_equal(info.lines, lines, sizeof lines);
    destroy(registry);
}

RUN_TESTS(
    cmocka_unit_test(methods_become_ids_and_all_else_stays_even_if_it_equals_a_handle),
    cmocka_unit_test(bad_frames_are_refused_and_left_alone),
    cmocka_unit_test(a_tagged_id_is_no_address_and_no_number_whatever_the_seed_and_generation),
    cmocka_unit_test(pinned_frames_outlast_flushes_until_they_are_unpinned_as_often),
    cmocka_unit_test(lines_come_back_in_the_order_given))

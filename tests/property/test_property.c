/* Random sequences of calls. Usage: test_property [FIRST_SEED COUNT] */
#include "calls.h"

#include <inttypes.h>

struct subject subject;

static uint64_t seed = 1, seed_count = 300;
static bool finished;

static void expect_all_announced(void)
{
    for (size_t i = 0; i < model.class_count; i++)
        assert_int_equal(model.classes[i].noticed, !model.classes[i].live);
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++) {
        for (size_t i = 0; i < model.agent_count; i++)
            assert_false(block->claims[i].is_due_callback);
        if (block->stage == STAGE_CLEARED)
            block->stage = STAGE_ANNOUNCED;
    }
}

/* Past an open section, no callback may come and nothing may change. */
static void call_collect(void)
{
    subject.collecting = subject.open_section.reader == NULL;
    mid_status status = mid_collect(subject.registry);
    if (subject.collecting) {
        /* An arena may wait for the blocks that were freed. */
        assert_ok(status == MID_E_PENDING && model.reserved ? mid_collect(subject.registry)
                                                            : status);
        expect_all_announced();
        assert_int_equal(stats_of(subject.registry).stale_blocks, 0);
    }
    subject.collecting = false;
    model.surely_left = model.reserved;
}

static void call_begin_or_end_section(void)
{
    if (subject.open_section.reader) {
        assert_int_equal(mid_synchronize(subject.registry, 0), MID_E_TIMEOUT);
        mid_read_end(&subject.open_section);
        assert_ok(mid_synchronize(subject.registry, 0));
    } else if (below(3) == 0) {
        call_collect();
        assert_ok(mid_read_begin(subject.registry, MID_NO_AGENT, &subject.open_section));
    }
}

static const struct {
    void (*call)(void);
    size_t weight;
} calls[] = {
    {call_register_loader, 3},
    {call_register_class, 14},
    {call_add_methods, 4},
    {call_add_absent_methods, 4},
    {call_unload_class, 8},
    {call_unload_loader, 2},
    {call_rebind, 4},
    {call_retire, 4},
    {call_drop_lines, 2},
    {call_attach, 3},
    {call_detach, 4},
    {call_capture, 8},
    {call_mark, 3},
    {call_reserve, 2},
    {call_sight, 16},
    {call_take_ticket, 5},
    {call_release_ticket, 5},
    {call_pin, 3},
    {call_unpin, 4},
    {call_collect, 12},
    {call_begin_or_end_section, 5},
    {compare_stats, 3},
};

static void call_at_random(void)
{
    size_t total = 0, chosen = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        total += calls[i].weight;
    for (size_t left = below(total); left >= calls[chosen].weight; chosen++)
        left -= calls[chosen].weight;

    if (model.block_count == 0)
        call_register_class();
    else if (model.agent_count == 0)
        call_attach();
    else
        calls[chosen].call();
}

static void create_subject(void)
{
    static const uint32_t modes[] = {0, MID_RECLAIM, MID_RECLAIM, MID_PROVOKE_STALE};
    subject = (struct subject){.random = seed};
    uint32_t mode = modes[below(COUNT_OF(modes))];
    memset(&model, 0, offsetof(struct model, blocks));
    model.reclaims = mode != 0;
    model.evicts_all = below(4) == 0;
    subject.registry = create_with((mid_registry_options){
        .flags = mode | MID_HOST_COLLECTS,
        .readers = 2,
        .held_bytes_limit = model.evicts_all,
        .on_metadata_free = on_notice,
        .max_blocks = MOST_BLOCKS,
        .generations = below(2) == 0 ? 0 : 1 + below(3),
        .seed = MID_MAX_GENERATIONS - 1 - below(3),
    });
}

static void run_sequence(void)
{
    create_subject();
    for (model.step = 1; model.step <= STEPS; model.step++) {
        call_at_random();
        model_settle();
        compare_methods();
    }
    compare_stats();
    mid_read_end(&subject.open_section);
    subject.collecting = true;
    destroy(subject.registry);
    for (size_t i = 0; i < model.class_count; i++)
        assert_int_equal(model.classes[i].noticed, !model.classes[i].live);
}

TEST(random_calls_agree_with_the_model)
{
    uint64_t held = 0, stale = 0, sighted = 0;
    for (uint64_t left = seed_count; left > 0; left--, seed++) {
        run_sequence();
        held += model_stats().held_blocks;
        stale += model_stats().freed_blocks;
        sighted += model.sighted_methods;
    }
    finished = true;
    print_message("# the sequences ended with %" PRIu64 " blocks held and %" PRIu64 " stale\n",
                  held, stale);
    assert_true(seed_count < 100 || (held > 0 && stale > 0 && sighted > 0));
}

int main(int argc, char **argv)
{
    if (argc != 1 && (argc != 3 || sscanf(argv[1], "%" SCNu64, &seed) != 1 ||
                      sscanf(argv[2], "%" SCNu64, &seed_count) != 1 || seed_count == 0)) {
        fprintf(stderr, "usage: %s [FIRST_SEED COUNT]\n", argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_agree_with_the_model)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (!finished)
        fprintf(stderr, "Failed at step %u. Repeat with: %s %" PRIu64 " 1\n", model.step, argv[0],
                seed);
    return failures;
}

/* The index's cost, counted in probes and bytes, not timed. This suite reads its internals. */
#include "support.h"

#include "api/registry.h"

#define METHODS 100000

struct probes {
    double per_hit, per_miss;
};

static struct probes measure_probes(const mid_registry *registry)
{
    size_t hits = 0, hit_probes = 0, starts = 0, miss_probes = 0;
    for (unsigned shard = 0; shard < INDEX_SHARDS; shard++) {
        const struct index_table *table = index_table(&registry->view.index, shard);
        for (size_t at = 0; table && at < table->capacity; at++) {
            uint64_t entry = table->entries[at];
            if (entry > INDEX_DELETED) {
                hits++;
                hit_probes +=
                    1 + (at + table->capacity - index_home(table, entry)) % table->capacity;
            }
            starts++;
            miss_probes++;
            for (size_t next = at; table->entries[next] != INDEX_EMPTY;
                 next = (next + 1) % table->capacity)
                miss_probes++;
        }
    }
    return (struct probes){(double)hit_probes / (double)hits, (double)miss_probes / (double)starts};
}

/* Random keys at the fullest that a table gets, three quarters, take 2.5 and 8.5 probes. */
static void assert_short_probes(const mid_registry *registry)
{
    struct probes probes = measure_probes(registry);
    assert_true(probes.per_hit < 2.75);
    assert_true(probes.per_miss < 9.5);
}

TEST(every_pattern_of_handles_is_found_in_as_few_probes)
{
    const struct {
        mid_handle first, step;
    } patterns[] = {{1, 1},
                    {1, 2},
                    {0x7F0000000000, 8},
                    {0x7F0000000000, 4096},
                    {1UL << 32, 1UL << 32},
                    {1UL << 44, 1UL << 44},
                    {832040, 832040}};
    for (size_t p = 0; p < COUNT_OF(patterns); p++) {
        mid_registry *registry = create_stepped(0);
        mid_agent agent = attach_holder(registry);
        static mid_id ids[METHODS];
        for (size_t i = 0; i < METHODS; i++)
            ids[i] = load_one(registry, NULL,
                              &(mid_method_def){.handle = patterns[p].first + i * patterns[p].step},
                              NULL);
        for (size_t i = 0; i < METHODS; i++)
            assert_int_equal(capture(registry, agent, patterns[p].first + i * patterns[p].step),
                             ids[i]);
        assert_short_probes(registry);
        destroy(registry);
    }
}

TEST(endless_inserts_and_deletes_do_not_lengthen_probes)
{
    enum {
        LIVE = 5000
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    static mid_id ids[LIVE];
    for (size_t i = 0; i < LIVE; i++)
        ids[i] = load_one(registry, NULL, &(mid_method_def){.handle = i + 1}, NULL);
    for (size_t i = LIVE; i < (size_t)100 * LIVE; i++) {
        assert_ok(mid_method_rebind(registry, ids[i % LIVE], i + 1));
        if (i % ((size_t)10 * LIVE) == 0)
            assert_short_probes(registry);
    }
    destroy(registry);
}

static void add_index_bytes(void *total, const mid_event *event)
{
    if (event->kind == MID_EVENT_ALLOCATE && event->tag == MID_TAG_INDEX)
        *(uint64_t *)total += event->size;
}

TEST(half_a_million_methods_in_one_loader_take_linear_work_and_leave_nothing)
{
    enum {
        TOTAL = 500000
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    uint64_t rebuilt_bytes = 0;
    assert_ok(mid_events_start(registry, add_index_bytes, &rebuilt_bytes, 0, NULL, 0));
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "one", &loader));
    for (mid_handle handle = 1; handle <= TOTAL; handle += CLASS_METHODS)
        load_in(registry, loader, handle);
    assert_int_equal(stats_of(registry).live_methods, TOTAL);
    /* Only a rebuild visits old methods. Growth by half writes 3 x 16 bytes for each. */
    assert_uint_in_range(rebuilt_bytes, 8 * TOTAL, 50 * TOTAL);
    assert_short_probes(registry);

    assert_ok(mid_loader_unload(registry, loader));
    collect(registry);
    assert_int_equal(stats_of(registry).freed_methods, TOTAL);
    const struct index_table *empty = index_table(&registry->view.index, 0);
    assert_int_equal(empty->capacity, 64);
    assert_int_equal(memory_of(registry).by_tag[MID_TAG_INDEX], INDEX_SHARDS * empty->bytes);
    destroy(registry);
}

TEST(grace_periods_survive_the_wrap_of_cks_epoch)
{
    mid_registry *registry = create_stepped(0);
    registry->view.readers.epoch.epoch = UINT32_MAX - 5;
    registry->view.readers.wide_epoch = UINT32_MAX - 5;
    mid_grace first;
    assert_ok(mid_synchronize_start(registry, &first));
    for (int i = 0; i < 10; i++) {
        mid_section section = begin(registry, MID_NO_AGENT);
        assert_int_equal(mid_synchronize(registry, 0), MID_E_TIMEOUT);
        mid_read_end(&section);
        assert_ok(mid_synchronize(registry, 0));
        assert_ok(mid_synchronize_poll(registry, first));
    }
    assert_true(registry->view.readers.epoch.epoch < 100);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(every_pattern_of_handles_is_found_in_as_few_probes),
          cmocka_unit_test(endless_inserts_and_deletes_do_not_lengthen_probes),
          cmocka_unit_test(half_a_million_methods_in_one_loader_take_linear_work_and_leave_nothing),
          cmocka_unit_test(grace_periods_survive_the_wrap_of_cks_epoch))

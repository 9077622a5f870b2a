/* Every allocation failed in turn, and the accounts held against what was really allocated. */
#include "sightings.h"

#include "allocator.h"

#include <methodid/samples.h>

#define BIG_CLASS 3000

struct script {
    mid_registry *registry;
    mid_agent agent;
    mid_loader loader;
    struct loaded loaded;
    mid_id big_ids[BIG_CLASS];
};

static mid_status create(struct script *script)
{
    mid_registry_options options = {sizeof options,
                                    .flags = MID_RECLAIM | MID_HOST_COLLECTS | MID_RECORD_STACKS,
                                    .max_blocks = 1000};
    return mid_registry_create(&options, &script->registry);
}

static mid_status add_loader_and_agent(struct script *script)
{
    if (script->agent == MID_NO_AGENT)
        script->agent = attach_holder(script->registry);
    return mid_loader_register(script->registry, "loader", &script->loader);
}

static mid_status add_class(struct script *script)
{
    return try_load(script->registry, script->loader, 1, &script->loaded);
}

/* Enough methods to rebuild every shard, and to need handles from malloc. */
static mid_status add_many(struct script *script)
{
    static mid_method_def methods[BIG_CLASS];
    for (size_t i = 0; i < BIG_CLASS; i++)
        methods[i] = (mid_method_def){i + 2, .name = "added"};
    return mid_class_add_absent_methods(script->registry, script->loaded.klass, methods, BIG_CLASS,
                                        sizeof *methods, script->big_ids);
}

static mid_status pin(struct script *script)
{
    return mid_pin(script->registry, script->agent, script->loaded.ids[0]);
}

/* In two blocks, so that the second can fail after the first is pinned. */
static mid_status pin_frames(struct script *script)
{
    mid_id ids[] = {script->loaded.ids[0], script->big_ids[0]};
    return mid_pin_frames(script->registry, script->agent,
                          &(mid_frames){.size = sizeof(mid_frames), ids, 2, sizeof *ids});
}

static void assert_pinned_times(struct script *script, mid_id id, int times)
{
    for (int i = 0; i < times; i++)
        assert_ok(mid_unpin(script->registry, script->agent, id));
    assert_int_equal(mid_unpin(script->registry, script->agent, id), MID_E_ARGUMENT);
}

static mid_status rebind(struct script *script)
{
    return mid_method_rebind(script->registry, script->loaded.ids[0], UINT32_MAX);
}

static mid_status unload_and_collect(struct script *script)
{
    assert_ok(mid_loader_unload(script->registry, script->loader));
    return mid_collect(script->registry);
}

static mid_status report(struct script *script)
{
    FILE *out = open_file("/dev/null", "w");
    mid_status status = mid_report_write(script->registry, MID_REPORT_JSON, out);
    fclose(out);
    return status;
}

/* Tables may have grown for the call that failed. Nothing else may differ. */
static mid_stats observable(struct script *script)
{
    mid_stats stats = script->registry ? stats_of(script->registry) : (mid_stats){0};
    assert_int_equal(stats.total_bytes, allocator.bytes);
    stats.total_bytes = stats.agents = 0;
    return stats;
}

static void run_step(struct script *script, mid_status (*step)(struct script *), int *refusals)
{
    mid_stats before = observable(script);
    mid_status status = step(script);
    if (status == MID_OK)
        return;
    assert_int_equal(status, MID_E_NO_MEMORY);
    assert_true(allocator.failed);
    ++*refusals;
    mid_stats after = observable(script);
    assert_memory_equal(&before, &after, sizeof before);
    assert_ok(step(script));
}

static void run_script(int *refusals)
{
    static struct script script;
    script = (struct script){0};
    mid_status (*const steps[])(struct script *) = {
        create, add_loader_and_agent, add_class, rebind, add_many, pin_frames};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        run_step(&script, steps[i], refusals);
    assert_pinned_times(&script, script.loaded.ids[0], 1);
    assert_pinned_times(&script, script.big_ids[0], 1);
    run_step(&script, pin, refusals);
    for (size_t i = 0; i < BIG_CLASS; i++)
        assert_int_equal(capture(script.registry, script.agent, i + 2), script.big_ids[i]);
    assert_int_equal(handle_of(script.registry, script.loaded.ids[0]), UINT32_MAX);

    assert_ok(unload_and_collect(&script));
    run_step(&script, report, refusals);
    assert_string_equal(name_of(script.registry, script.loaded.ids[0]), "m1");
    observable(&script);
    destroy(script.registry);
    assert_int_equal(allocator.bytes, 0);
    assert_int_equal(allocator.mappings, 0);
}

TEST(each_failed_allocation_gives_a_status_and_a_registry_that_works)
{
    int refusals = 0;
    long turn = 0;
    do {
        allocator.failed = false;
        allocator.fail_after = turn++;
        run_script(&refusals);
    } while (allocator.failed);
    allocator.fail_after = -1;
    print_message("# %ld allocations failed in turn, %d refusals\n", turn - 1, refusals);
    assert_true(refusals > 100);
}

#define SIGHTED 12

static void reserve_despite_a_failure(mid_registry *registry, uint32_t methods)
{
    mid_status status = mid_registry_reserve(registry, methods, methods * SIGHTING_BYTES);
    if (status == MID_OK)
        return;
    assert_int_equal(status, MID_E_NO_MEMORY);
    assert_true(allocator.failed);
    assert_ok(mid_registry_reserve(registry, methods, methods * SIGHTING_BYTES));
}

/* Returns how many methods were retired because the index could not grow. */
static uint64_t run_sightings(long fail_after)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE | MID_RECORD_STACKS);
    struct scene scene = {registry, attach_holder(registry), load_empty(registry, MID_NO_LOADER)};
    allocator.failed = false;
    allocator.fail_after = fail_after;
    reserve_despite_a_failure(registry, 1);
    reserve_despite_a_failure(registry, 2);
    mid_id ids[SIGHTED];
    for (size_t i = 0; i < SIGHTED; i++) {
        ids[i] = sight(&scene, i + 1, "pay");
        /* A refill that fails is tried again. */
        collect_all(registry);
        collect_all(registry);
    }
    allocator.fail_after = -1;

    uint64_t retired = 0;
    for (size_t i = 0; i < SIGHTED; i++) {
        bool is_live = capture(registry, scene.agent, i + 1) == ids[i];
        assert_resolves(registry, ids[i], is_live ? MID_LIVE : MID_UNLOADED,
                        sighting_in(scene.klass, i + 1, "pay"));
        retired += !is_live;
    }
    assert_int_equal(stats_of(registry).failed_sightings, retired);
    assert_uint_in_range(retired, 0, allocator.failed);
    assert_int_equal(stats_of(registry).total_bytes, allocator.bytes);
    destroy(registry);
    assert_int_equal(allocator.bytes + allocator.mappings, 0);
    return retired;
}

TEST(first_sight_keeps_its_names_through_each_failed_allocation)
{
    uint64_t retired = 0;
    long turn = 0;
    do
        retired += run_sightings(turn++);
    while (allocator.failed);
    print_message("# %ld allocations failed in turn, %ju methods retired\n", turn - 1, retired);
    assert_true(retired > 0 && turn > 2L * SIGHTED);
}

TEST(a_method_that_the_index_has_no_room_for_still_retires_the_one_before_it)
{
    struct scene scene = stepped_scene(2);
    for (mid_handle handle = 1; stats_of(scene.registry).failed_sightings == 0; handle++) {
        assert_true(handle < 4000);
        mid_id old = sight(&scene, handle, "pay");
        stats_of(scene.registry);
        sight(&scene, handle, "refund");
        allocator.fail_after = 1; /* the symbols move, and the index cannot grow */
        stats_of(scene.registry);
        allocator.fail_after = -1;
        assert_int_equal(state_of(scene.registry, old), MID_UNLOADED);
        collect_all(scene.registry);
    }
    destroy(scene.registry);
}

#define STACKS 40

struct sums {
    uint64_t flushed, kept, lost;
};

static bool sum_up(void *context, const mid_sampled_stack *stack)
{
    struct sums *sums = context;
    for (size_t i = 0; i < stack->depth; i++)
        assert_int_equal(stack->frames[i]->method->state, MID_UNLOADED);
    *(stack->loss ? &sums->lost : stack->is_kept ? &sums->kept : &sums->flushed) += stack->weight;
    return true;
}

/* Returns whether a flush failed. */
static bool run_table(long fail_after)
{
    mid_registry *registry = create_stepped(MID_PROVOKE_STALE);
    const struct loaded loaded = load(registry, 10);
    allocator.failed = false;
    allocator.fail_after = fail_after;
    mid_samples *table;
    if (mid_samples_create(registry, NULL, &table) != MID_OK)
        assert_ok(mid_samples_create(registry, NULL, &table));
    struct sums added = {0}, given = {0};
    for (int32_t i = 0; i < STACKS; i++) {
        mid_kept kept;
        const mid_sample sample = {sizeof sample,     loaded.ids,
                                   (int32_t[]){i, i}, 2,
                                   .weight = 1,       .kept = i % 4 ? NULL : &kept};
        const bool is_lost = mid_samples_add(table, &sample) != MID_OK;
        ++*(is_lost ? &added.lost : sample.kept ? &added.kept : &added.flushed);
    }
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    const mid_status first = mid_samples_flush(table, sum_up, &given);
    assert_true(first == MID_OK || (first == MID_E_NO_MEMORY && allocator.failed));
    allocator.fail_after = -1;
    collect(registry);
    given.kept = first == MID_OK ? 0 : given.kept; /* after a failure it goes on from there */
    assert_ok(mid_samples_flush(table, sum_up, &given));
    assert_memory_equal(&given, &added, sizeof added);
    assert_ok(mid_samples_destroy(table));
    destroy(registry);
    assert_int_equal(allocator.bytes + allocator.mappings, 0);
    return first != MID_OK;
}

TEST(a_table_of_samples_loses_nothing_uncounted_to_any_failed_allocation)
{
    long turn = 0, failed_flushes = 0;
    do
        failed_flushes += run_table(turn++);
    while (allocator.failed);
    assert_true(failed_flushes > STACKS);
}

TEST(a_registry_whose_threads_cannot_start_leaves_nothing_behind)
{
    int thread_failures = 0;
    mid_registry *registry = NULL;
    for (long turn = 0; !registry; turn++) {
        assert_int_equal(allocator.bytes + allocator.mappings, 0);
        allocator.fail_after = turn;
        thread_failures += mid_registry_create(NULL, &registry) == MID_E_SYSTEM;
    }
    allocator.fail_after = -1;
    assert_int_equal(thread_failures, 2);
    destroy(registry);
}

TEST(unload_and_the_read_calls_allocate_nothing)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    assert_ok(mid_registry_reserve(registry, 1, SIGHTING_BYTES));
    allocator.failed = false;
    allocator.fail_after = 0;
    sight(&(struct scene){registry, agent, loaded.klass}, 20, "pay");
    assert_int_equal(capture(registry, agent, 777), 0);
    assert_string_equal(name_of(registry, capture(registry, agent, 10)), "m10");
    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_false(allocator.failed);
    allocator.fail_after = -1;
    destroy(registry);
}

TEST(freed_memory_is_overwritten_only_when_stale_ids_are_provoked)
{
    /* The class's names, the methods' names and the line tables. */
    const size_t pieces = 3;
    for (int provoke = 0; provoke < 2; provoke++) {
        mid_registry *registry = create_stepped(provoke ? MID_PROVOKE_STALE : MID_RECLAIM);
        allocator.freed_intact = allocator.freed_overwritten = 0;
        churn(registry, MID_NO_AGENT, 10);
        assert_int_equal(allocator.freed_overwritten, provoke ? pieces : 0);
        assert_int_equal(allocator.freed_intact, provoke ? 0 : pieces);
        destroy(registry);
    }
}

RUN_TESTS(cmocka_unit_test(each_failed_allocation_gives_a_status_and_a_registry_that_works),
          cmocka_unit_test(first_sight_keeps_its_names_through_each_failed_allocation),
          cmocka_unit_test(a_method_that_the_index_has_no_room_for_still_retires_the_one_before_it),
          cmocka_unit_test(a_table_of_samples_loses_nothing_uncounted_to_any_failed_allocation),
          cmocka_unit_test(a_registry_whose_threads_cannot_start_leaves_nothing_behind),
          cmocka_unit_test(unload_and_the_read_calls_allocate_nothing),
          cmocka_unit_test(freed_memory_is_overwritten_only_when_stale_ids_are_provoked))

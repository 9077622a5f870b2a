/* The sweep lowers an unload's warning while a reader is half-way through a call. */
#include "stepper.h"
#include "support.h"

#include "api/registry.h"
#include "runtime/sweep.h"

#define WORDS 16 /* enough for the vector path */

static mid_registry *registry;
static mid_section section;
static mid_id ids[WORDS];
static uint64_t found;

static void resolve_handles(void)
{
    mid_handle handles[WORDS];
    mid_resolve_handles(&section, ids, WORDS, handles);
    found = handles[0] | handles[WORDS - 1];
}

static void resolve_names(void)
{
    mid_method_info info;
    mid_resolve(&section, ids[0], &info, sizeof info);
    found = info.handle;
}

static void capture_handle(void)
{
    mid_capture(&section, &(mid_handle){10}, 1, sizeof(mid_handle), &found);
}

static void mark_id(void)
{
    found = ids[0];
    mid_mark(&section, &found, 1);
}

static void sweep(void)
{
    stats_of(registry);
}

static void check_each_interleaving(void (*read)(void))
{
    registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    bool interrupted = true;
    for (long step = 0; interrupted; step++) {
        struct loaded loaded = load(registry, 10);
        for (size_t i = 0; i < WORDS; i++)
            ids[i] = loaded.ids[0];
        section = begin(registry, agent);
        read();
        assert_int_not_equal(found, 0);
        assert_ok(mid_class_unload(registry, loaded.klass));
        interrupted = interrupt_at(step, read, sweep);
        assert_int_equal(found, 0);
        assert_true(interrupted || step > 30);
        mid_read_end(&section);
    }
    destroy(registry);
}

TEST(no_read_finds_a_handle_whose_unload_had_returned)
{
    check_each_interleaving(resolve_handles);
    check_each_interleaving(resolve_names);
    check_each_interleaving(capture_handle);
    check_each_interleaving(mark_id);
}

/* A class's unload that has seen its loader live, and stops there until the reader is under way. */
static struct late_unload {
    long step;
    mid_class klass;
    mid_status status;
    struct stall stall;
    pthread_t thread;
} late;

static void unload_class(void)
{
    late.status = mid_class_unload(registry, late.klass);
}

static void stall_unload(void)
{
    stall_here(&late.stall);
}

static void *unload_late(void *unused)
{
    interrupt_at(late.step, unload_class, stall_unload);
    return unused;
}

static void finish_late_unload(void)
{
    late.stall.released = true;
    pthread_join(late.thread, NULL);
}

/* The loader's warning goes down, and the class's own stays up. */
static void hand_the_class_over(void)
{
    finish_late_unload();
    midp_lock(&registry->base.lock);
    midp_sweep(&registry->runtime, &(struct budget){&registry->base.lock, 2});
    midp_unlock(&registry->base.lock);
}

static void unload_loader_past_a_late_unload(long step)
{
    mid_loader loader;
    collect(registry);
    assert_ok(mid_loader_register(registry, NULL, &loader));
    struct loaded loaded = load_in(registry, loader, 10);
    ids[0] = loaded.ids[0];
    late = (struct late_unload){.step = step, .klass = loaded.klass};
    late.thread = start_thread(unload_late, NULL);
    assert_eventually(late.stall.arrivals == 1);
    assert_ok(mid_loader_unload(registry, loader));
}

TEST(nor_while_the_sweep_leaves_a_class_to_its_own_late_unload)
{
    registry = create_stepped(MID_RECLAIM);
    long past_the_checks = -1;
    do {
        unload_loader_past_a_late_unload(++past_the_checks);
        finish_late_unload();
    } while (late.status != MID_OK);

    bool interrupted = true;
    for (long step = 0; interrupted; step++) {
        unload_loader_past_a_late_unload(past_the_checks);
        section = begin(registry, MID_NO_AGENT);
        interrupted = interrupt_at(step, resolve_names, hand_the_class_over);
        mid_read_end(&section);
        if (!interrupted)
            hand_the_class_over();
        assert_ok(late.status);
        assert_int_equal(warnings_total(&registry->view.warnings), 1);
        assert_int_equal(found, 0);
    }
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(no_read_finds_a_handle_whose_unload_had_returned),
          cmocka_unit_test(nor_while_the_sweep_leaves_a_class_to_its_own_late_unload))

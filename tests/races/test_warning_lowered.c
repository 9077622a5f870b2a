/* The sweep lowers an unload's warning while a reader is half-way through a call. */
#include "stepper.h"
#include "support.h"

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

RUN_TESTS(cmocka_unit_test(no_read_finds_a_handle_whose_unload_had_returned))

/* Allocation events, and the accounts that they replay to. */
#include "sightings.h"

struct replay {
    mid_memory memory;
    int kinds[MID_EVENT_BLOCK_GROW + 1];
};

static void add(uint64_t *current, uint64_t *peak, uint64_t change)
{
    *current += change;
    if (*current > *peak)
        *peak = *current;
}

/* Written from the header's description alone. */
static void replay_event(void *context, const mid_event *event)
{
    static const mid_use moves[][2] = {
        [MID_EVENT_CLASS_REGISTER] = {MID_USE_OVERHEAD, MID_USE_LIVE},
        [MID_EVENT_CLASS_UNLOAD] = {MID_USE_LIVE, MID_USE_UNLOADED},
        [MID_EVENT_CLASS_RECLAIM] = {MID_USE_UNLOADED, MID_USE_OVERHEAD},
        [MID_EVENT_BLOCK_REGISTER] = {MID_USE_OVERHEAD, MID_USE_LIVE},
        [MID_EVENT_BLOCK_UNLOAD] = {MID_USE_LIVE, MID_USE_UNLOADED},
        [MID_EVENT_BLOCK_STALE] = {MID_USE_UNLOADED, MID_USE_STALE},
        [MID_EVENT_BLOCK_RECLAIM] = {MID_USE_STALE, MID_USE_OVERHEAD},
        [MID_EVENT_BLOCK_GROW] = {MID_USE_OVERHEAD, MID_USE_LIVE},
    };
    struct replay *replay = context;
    mid_memory *memory = &replay->memory;
    replay->kinds[event->kind]++;
    uint64_t change = event->size - event->old_size;
    mid_use to = MID_USE_OVERHEAD;
    if (event->kind <= MID_EVENT_FREE) {
        add(&memory->total, &memory->peak_total, change);
        add(&memory->by_tag[event->tag], &memory->peak_by_tag[event->tag], change);
    } else {
        memory->by_use[moves[event->kind][0]] -= change;
        to = moves[event->kind][1];
    }
    add(&memory->by_use[to], &memory->peak_by_use[to], change);
}

static void assert_replayed(mid_registry *registry, const struct replay *replay)
{
    mid_memory memory = memory_of(registry);
    assert_memory_equal(&memory, &replay->memory, sizeof memory);
    uint64_t tags = 0, uses = 0;
    for (size_t i = 0; i < COUNT_OF(memory.by_tag); i++)
        tags += memory.by_tag[i];
    for (size_t i = 0; i < COUNT_OF(memory.by_use); i++) {
        assert_uint_in_range(memory.by_use[i], 0, memory.total);
        uses += memory.by_use[i];
    }
    assert_int_equal(tags, memory.total);
    assert_int_equal(uses, memory.total);
}

TEST(replaying_the_events_reproduces_the_accounts)
{
    enum {
        CLASSES = 2000
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    mid_agent agent = attach_holder(registry);
    static struct loaded classes[CLASSES];
    struct replay replay = {0};
    for (size_t i = 0; i < CLASSES; i++) {
        if (i == 10)
            assert_ok(mid_events_start(registry, replay_event, &replay, 0, &replay.memory,
                                       sizeof replay.memory));
        classes[i] = load(registry, 10 * (i + 1));
    }
    assert_ok(mid_registry_reserve(registry, 8, 8 * SIGHTING_BYTES));
    for (size_t i = 0; i < CLASSES; i++) {
        sight(&(struct scene){registry, agent, classes[i | 3].klass}, 10 * i + 9, "pay");
        if (i % 3 == 0)
            capture(registry, agent, 10 * (i + 1));
        if (i % 100 == 0)
            assert_ok(mid_pin(registry, agent, classes[i].ids[0]));
        assert_ok(mid_class_unload(registry, classes[i].klass));
        if (i % 7 == 0)
            collect_all(registry);
        if (i % 50 == 0)
            flush(registry, agent);
        assert_replayed(registry, &replay);
    }
    assert_ok(mid_agent_detach(registry, agent));
    collect(registry);
    assert_replayed(registry, &replay);
    for (size_t kind = 0; kind < COUNT_OF(replay.kinds); kind++)
        assert_true(replay.kinds[kind] > 0);
    assert_int_equal(replay.kinds[MID_EVENT_CLASS_RECLAIM], CLASSES);
    assert_int_equal(replay.kinds[MID_EVENT_BLOCK_GROW], CLASSES);
    destroy(registry);
}

struct seen {
    mid_registry *registry;
    int events, with_stacks, refusals;
    uint64_t registered_class;
};

static void see_event(void *context, const mid_event *event)
{
    struct seen *seen = context;
    seen->events++;
    seen->with_stacks += event->frame_count > 2 && event->frames[0] != NULL;
    seen->refusals += mid_events_stop(seen->registry) == MID_E_IN_CALLBACK &&
                      mid_synchronize(seen->registry, 0) == MID_E_IN_CALLBACK;
    if (event->kind == MID_EVENT_CLASS_REGISTER)
        seen->registered_class = event->subject;
}

TEST(events_and_their_stacks_are_switched_at_run_time)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    assert_int_equal(mid_events_start(registry, see_event, NULL, 2, NULL, 0), MID_E_UNSUPPORTED);
    for (uint32_t flags = 0; flags <= MID_EVENTS_WITH_STACKS; flags++) {
        struct seen seen = {.registry = registry};
        assert_ok(mid_events_start(registry, see_event, &seen, flags, NULL, 0));
        mid_class klass = churn(registry, MID_NO_AGENT, 10).klass;
        assert_int_equal(seen.registered_class, klass);
        assert_int_equal(seen.with_stacks, flags && HAS_NATIVE_STACKS ? seen.events : 0);
        assert_int_equal(seen.refusals, seen.events);

        assert_ok(mid_events_stop(registry));
        seen.events = 0;
        churn(registry, MID_NO_AGENT, 20);
        assert_int_equal(seen.events, 0);
    }
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(replaying_the_events_reproduces_the_accounts),
          cmocka_unit_test(events_and_their_stacks_are_switched_at_run_time))

/* What allocation events add to a class's register, unload and reclaim. */
#include "bench.h"

#include <methodid/diagnostics.h>

/* Collected together, so that the grace periods' fixed cost does not hide the events'. */
#define BATCH 256
#define BATCHES 8

static void count_event(void *count, const mid_event *event)
{
    *(uint64_t *)count += event->size > 0;
}

static double time_cycles(void *registry)
{
    mid_class classes[BATCH];
    double start = now_ns();
    for (size_t batch = 0; batch < BATCHES; batch++) {
        for (size_t i = 0; i < BATCH; i++)
            classes[i] = register_class(registry, batch * BATCH + i, NULL);
        for (size_t i = 0; i < BATCH; i++)
            check(mid_class_unload(registry, classes[i]));
        check(mid_collect(registry));
    }
    return (now_ns() - start) / (BATCH * BATCHES);
}

static double time_with(mid_registry *registry, uint32_t flags)
{
    uint64_t events = 0;
    check(mid_events_start(registry, count_event, &events, flags, NULL, 0));
    double cost = time_cycles(registry);
    check(mid_events_stop(registry));
    require(events > 0, "receiving events");
    return cost;
}

static double time_with_events(void *registry)
{
    return time_with(registry, 0);
}

static double time_with_stacks(void *registry)
{
    return time_with(registry, MID_EVENTS_WITH_STACKS);
}

void bench_events(void)
{
    mid_registry *registry = create_registry(MID_RECLAIM | MID_HOST_COLLECTS);
    attach_agent(registry);
    /* Live classes keep the index from shrinking and growing with each batch. */
    for (size_t i = 0; i < 10000 / CLASS_METHODS; i++)
        register_class(registry, (size_t)BATCH * BATCHES + i, NULL);
    report_comparison("events_vs_off",
                      compare(time_with_events, time_cycles, registry, rounds(301)), NULL,
                      "cycle_ns");
    report("event_stacks_vs_off",
           compare(time_with_stacks, time_cycles, registry, rounds(11)).ratio);
}

/* Unloading bursts of classes from a million methods. Costs are nanoseconds a class. */
#include "stand_ins.h"

#include <stdlib.h>
#include <time.h>

#define CLASSES (1000000 / CLASS_METHODS)
#define BURST 1000
#define TRACES 1000000
#define TRACE_DEPTH 8

/* Each burst takes classes that no earlier one had, in random order. */
struct population {
    mid_registry *registry;
    mid_agent agent;
    uint64_t classes[CLASSES]; /* mid_class values, or the hash stand-in's first IDs */
    size_t unloaded;
};

static struct population *populate(mid_registry *registry)
{
    struct population *population = allocate(1, sizeof *population);
    population->registry = registry;
    population->agent = registry ? attach_agent(registry) : MID_NO_AGENT;
    for (size_t i = 0; i < CLASSES; i++) {
        size_t other = random_below(i + 1);
        population->classes[i] = population->classes[other];
        population->classes[other] =
            registry ? register_class(registry, i, NULL) : hash_add_class(i);
    }
    return population;
}

static double time_burst(struct population *population)
{
    require(population->unloaded + BURST <= CLASSES, "finding classes to unload");
    const uint64_t *burst = &population->classes[population->unloaded];
    population->unloaded += BURST;
    double start = now_ns();
    for (size_t i = 0; i < BURST; i++) {
        if (population->registry)
            check(mid_class_unload(population->registry, burst[i]));
        else
            hash_remove_class(burst[i]);
    }
    return (now_ns() - start) / BURST;
}

/* New classes keep the count of methods at a million. */
static void refill(struct population *population)
{
    for (size_t i = population->unloaded - BURST; i < population->unloaded; i++) {
        if (population->registry)
            register_class(population->registry, CLASSES + i, NULL);
        else
            hash_add_class(CLASSES + i);
    }
}

static double time_hash(void *pair)
{
    struct population *population = ((struct population **)pair)[0];
    double cost = time_burst(population);
    refill(population);
    return cost;
}

static double time_ours(void *pair)
{
    struct population *population = ((struct population **)pair)[1];
    double cost = time_burst(population);
    refill(population);
    /* Lets the collector finish and fall asleep, so that each burst pays for waking it. */
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return cost;
}

static double time_collection(struct population *population)
{
    double start = now_ns();
    mid_ticket ticket;
    check(mid_collect(population->registry));
    check(mid_ticket_take(population->registry, population->agent, &ticket));
    check(mid_ticket_release(population->registry, population->agent, ticket));
    check(mid_collect(population->registry));
    double cost = (now_ns() - start) / BURST;
    refill(population);
    return cost;
}

static double time_whole_unload(struct population *population)
{
    double unloading = time_burst(population);
    return unloading + time_collection(population);
}

static double time_with_traces(void *pair)
{
    return time_whole_unload(((struct population **)pair)[0]);
}

static double time_without_traces(void *pair)
{
    return time_whole_unload(((struct population **)pair)[1]);
}

static double time_collector(void *population)
{
    time_burst(population);
    return time_collection(population);
}

static mid_id *store_traces(const struct population *population)
{
    mid_id *traces = allocate((size_t)TRACES * TRACE_DEPTH, sizeof *traces);
    for (size_t i = 0; i < TRACES; i++) {
        mid_handle stack[TRACE_DEPTH];
        for (size_t depth = 0; depth < TRACE_DEPTH; depth++)
            stack[depth] = handle_of_method(random_below((uint64_t)CLASSES * CLASS_METHODS));
        mid_section section;
        check(mid_read_begin(population->registry, population->agent, &section));
        check(mid_capture(&section, stack, TRACE_DEPTH, sizeof *stack, &traces[i * TRACE_DEPTH]));
        mid_read_end(&section);
    }
    return traces;
}

void bench_unload(void)
{
    hash_create((size_t)CLASSES * CLASS_METHODS);
    struct population *designs[] = {populate(NULL), populate(create_registry(MID_RECLAIM))};
    report_comparison("hash_vs_unload", compare(time_hash, time_ours, designs, rounds(41)),
                      "hash_unload_ns", "unload_ns");

    const uint32_t flags = MID_RECLAIM | MID_HOST_COLLECTS;
    struct population *agents[] = {populate(create_registry(flags)),
                                   populate(create_registry(flags))};
    mid_id *traces = store_traces(agents[0]);
    report("unload_traces_ratio",
           compare(time_with_traces, time_without_traces, agents, rounds(41)).ratio);
    report("collect_ns_per_class", median_of(time_collector, agents[0], rounds(15)));
    free(traces);
}

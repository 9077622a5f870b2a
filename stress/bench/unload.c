/* Unloading bursts of classes from a million methods. Costs are nanoseconds a class. */
#include "stand_ins.h"

#include <stdlib.h>
#include <time.h>

#define CLASSES (1000000 / CLASS_METHODS)
#define BURST 1000

/* Each burst takes classes that no earlier one had, in random order. */
struct population {
    mid_registry *registry;
    mid_agent agent;
    struct hash *hash;         /* in place of those two */
    uint64_t classes[CLASSES]; /* mid_class values, or the hash stand-in's first IDs */
    size_t unloaded;
};

static struct population *populate(mid_registry *registry)
{
    struct population *population = allocate(1, sizeof *population);
    population->registry = registry;
    population->agent = registry ? attach_agent(registry) : MID_NO_AGENT;
    population->hash = registry ? NULL : hash_create((size_t)CLASSES * CLASS_METHODS);
    for (size_t i = 0; i < CLASSES; i++) {
        size_t other = random_below(i + 1);
        population->classes[i] = population->classes[other];
        population->classes[other] =
            registry ? register_class(registry, i, NULL) : hash_add_class(population->hash, i);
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
            hash_remove_class(population->hash, burst[i]);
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
            hash_add_class(population->hash, CLASSES + i);
    }
}

static double time_hash(void *pair)
{
    struct population *population = ((struct population **)pair)[0];
    double cost = time_burst(population);
    refill(population);
    return cost;
}

static double time_pause(void *pair)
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

static double time_total(void *pair)
{
    struct population *population = ((struct population **)pair)[1];
    double pause = time_burst(population);
    return pause + time_collection(population);
}

static double time_collector(void *population)
{
    time_burst(population);
    return time_collection(population);
}

void bench_unload(void)
{
    struct population *designs[] = {populate(NULL), populate(create_registry(MID_RECLAIM))};
    report_comparison("hash_vs_unload", compare(time_hash, time_pause, designs, rounds(41)),
                      "hash_unload_ns", "unload_ns");

    designs[1] = populate(create_registry(MID_RECLAIM | MID_HOST_COLLECTS));
    report_comparison("hash_vs_unload_total", compare(time_hash, time_total, designs, rounds(41)),
                      NULL, "unload_total_ns");
    report("collect_ns_per_class", median_of(time_collector, designs[1], rounds(15)));
}

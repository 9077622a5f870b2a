/* Resident memory for each live, dead and sampled method. */
#include "bench.h"

#define LIVE_METHODS 1000000
#define CHURNING_CLASSES (100000 / CLASS_METHODS)
#define WARM_UP_CLASSES (2000000 / CLASS_METHODS)
#define COLLECT_EVERY 64

static double live_bytes(void *all_differ)
{
    signatures_all_differ = *(bool *)all_differ;
    double before = resident_bytes();
    mid_registry *registry = create_registry(MID_RECLAIM);
    for (size_t i = 0; i < LIVE_METHODS / CLASS_METHODS; i++)
        register_class(registry, i, NULL);
    return (resident_bytes() - before) / LIVE_METHODS;
}

static double dead_bytes(void *unused)
{
    (void)unused;
    mid_registry *registry = create_registry(MID_RECLAIM | MID_HOST_COLLECTS);
    attach_agent(registry);
    static mid_class classes[CHURNING_CLASSES];
    const size_t dead_methods = settings.quick ? 5000000 : 50000000;
    double warm = resident_bytes();
    for (size_t i = 0; i < WARM_UP_CLASSES + dead_methods / CLASS_METHODS; i++) {
        if (i >= CHURNING_CLASSES)
            check(mid_class_unload(registry, classes[i % CHURNING_CLASSES]));
        classes[i % CHURNING_CLASSES] = register_class(registry, i, NULL);
        if (i % COLLECT_EVERY == 0)
            check(mid_collect(registry));
        if (i == WARM_UP_CLASSES)
            warm = resident_bytes();
    }
    return (resident_bytes() - warm) / (double)dead_methods;
}

/* The reserve is there before the count begins, and is as large at its end. */
static double sampled_bytes(void *methods_of_a_class)
{
    size_t of_a_class = *(size_t *)methods_of_a_class;
    struct sampler sampler = create_sampler();
    mid_class klass = 0;
    double before = resident_bytes();
    for (size_t i = 0; i < LIVE_METHODS; i++) {
        if (i % of_a_class == 0)
            klass = register_empty_class(sampler.registry);
        sight_methods(&sampler, klass, i, 1);
        if (i % STACK_DEPTH == 0)
            check(mid_collect(sampler.registry));
    }
    check(mid_collect(sampler.registry));
    return (resident_bytes() - before) / LIVE_METHODS;
}

static double reserve_bytes(void)
{
    mid_stats with, without;
    check(mid_registry_stats(create_sampler().registry, &with, sizeof with));
    check(mid_registry_stats(create_registry(MID_HOST_COLLECTS), &without, sizeof without));
    return (double)(with.total_bytes - without.total_bytes);
}

void bench_memory(void)
{
    report("bytes_per_live_method", in_fresh_process(live_bytes, &(bool){false}));
    report("bytes_per_unlike_method", in_fresh_process(live_bytes, &(bool){true}));
    report("bytes_per_dead_method", in_fresh_process(dead_bytes, NULL));
    report("bytes_per_sampled_method", in_fresh_process(sampled_bytes, &(size_t){1000}));
    report("bytes_per_lone_method", in_fresh_process(sampled_bytes, &(size_t){1}));
    report("reserve_kib", reserve_bytes() / 1024);
}

/* Resident memory for each live and each dead method. */
#include "bench.h"

#define LIVE_METHODS 1000000
#define DEAD_METHODS 50000000
#define CHURNING_CLASSES (100000 / CLASS_METHODS)
#define WARM_UP_CLASSES (2000000 / CLASS_METHODS)
#define COLLECT_EVERY 64

static double live_bytes(void *unused)
{
    (void)unused;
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
    double warm = resident_bytes();
    for (size_t i = 0; i < WARM_UP_CLASSES + DEAD_METHODS / CLASS_METHODS; i++) {
        if (i >= CHURNING_CLASSES)
            check(mid_class_unload(registry, classes[i % CHURNING_CLASSES]));
        classes[i % CHURNING_CLASSES] = register_class(registry, i, NULL);
        if (i % COLLECT_EVERY == 0)
            check(mid_collect(registry));
        if (i == WARM_UP_CLASSES)
            warm = resident_bytes();
    }
    return (resident_bytes() - warm) / DEAD_METHODS;
}

void bench_memory(void)
{
    report("bytes_per_live_method", in_fresh_process(live_bytes, NULL));
    report("bytes_per_dead_method", in_fresh_process(dead_bytes, NULL));
}

/* Registering millions of methods, and registering at first sight. */
#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#define MANY_CLASSES ((size_t)(settings.quick ? 1000000 : 5000000) / CLASS_METHODS)
#define VICTIMS 2000

static double fill(void *classes)
{
    mid_registry *registry = create_registry(MID_RECLAIM);
    size_t count = *(size_t *)classes;
    double start = now_ns();
    for (size_t i = 0; i < count; i++)
        register_class(registry, i, NULL);
    return (now_ns() - start) / (double)(count * CLASS_METHODS);
}

static double time_many(void *unused)
{
    (void)unused;
    return in_fresh_process(fill, &(size_t){MANY_CLASSES});
}

static double time_fewer(void *unused)
{
    (void)unused;
    return in_fresh_process(fill, &(size_t){MANY_CLASSES / 10});
}

struct growth {
    mid_registry *registry;
    mid_class victims[VICTIMS];
    atomic_bool done;
    double longest_unload_ns;
};

static void *unload_meanwhile(void *argument)
{
    struct growth *growth = argument;
    for (size_t i = 0; i < VICTIMS && !atomic_load_explicit(&growth->done, memory_order_relaxed);
         i++) {
        double start = now_ns();
        check(mid_class_unload(growth->registry, growth->victims[i]));
        double pause = now_ns() - start;
        growth->longest_unload_ns =
            pause > growth->longest_unload_ns ? pause : growth->longest_unload_ns;
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return NULL;
}

static void report_pauses(void)
{
    static struct growth growth;
    growth.registry = create_registry(MID_RECLAIM);
    for (size_t i = 0; i < VICTIMS; i++)
        growth.victims[i] = register_class(growth.registry, MANY_CLASSES + i, NULL);
    pthread_t unloader = start_thread(unload_meanwhile, &growth);

    double longest_ns = 0;
    for (size_t i = 0; i < MANY_CLASSES; i++) {
        double start = now_ns();
        register_class(growth.registry, i, NULL);
        double pause = now_ns() - start;
        longest_ns = pause > longest_ns ? pause : longest_ns;
    }
    atomic_store_explicit(&growth.done, true, memory_order_relaxed);
    pthread_join(unloader, NULL);
    report("longest_register_us", longest_ns / 1000);
    report("longest_unload_us", growth.longest_unload_ns / 1000);
}

struct sampling {
    struct sampler sampler;
    mid_class klass;
    size_t methods;
};

static double time_stacks(const struct sampling *sampling, size_t first_method)
{
    double start = now_ns();
    for (size_t done = 0; done < RESERVED_METHODS; done += STACK_DEPTH)
        sight_methods(&sampling->sampler, sampling->klass, first_method + done, STACK_DEPTH);
    return (now_ns() - start) / RESERVED_METHODS;
}

static double time_first_sight(void *context)
{
    struct sampling *sampling = context;
    double each_ns = time_stacks(sampling, sampling->methods);
    sampling->methods += RESERVED_METHODS;
    check(mid_collect(sampling->sampler.registry));
    return each_ns;
}

static double time_repeat(void *context)
{
    const struct sampling *sampling = context;
    return time_stacks(sampling, sampling->methods - RESERVED_METHODS);
}

static double time_adoption(void *context)
{
    double start = now_ns(), sighting_ns = time_first_sight(context);
    return (now_ns() - start) / RESERVED_METHODS - sighting_ns;
}

static void report_first_sight(void)
{
    struct sampling sampling = {.sampler = create_sampler()};
    sampling.klass = register_empty_class(sampling.sampler.registry);
    report_comparison("first_sight_vs_repeat",
                      compare(time_first_sight, time_repeat, &sampling, rounds(49)),
                      "first_sight_ns", "repeat_sight_ns");
    report("adopt_ns_per_method", median_of(time_adoption, &sampling, rounds(49)));
}

void bench_register(void)
{
    report_comparison("register_growth", compare(time_many, time_fewer, NULL, rounds(11)),
                      "register_5m_ns", "register_500k_ns");
    report_first_sight();
    report_pauses();
}

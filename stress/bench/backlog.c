/* What a collector with much to do costs the threads that register. */
#include "bench.h"

#include <methodid/diagnostics.h>

#include <stdatomic.h>
#include <time.h>

#define RUSHING_THREADS 32
#define DROPS 2000

struct collection {
    size_t methods, class_methods;
    mid_registry *registry;
    atomic_bool over;
    double longest_ns;
};

static void *register_meanwhile(void *argument)
{
    struct collection *collection = argument;
    size_t number = collection->methods;
    while (!atomic_load_explicit(&collection->over, memory_order_relaxed)) {
        double start = now_ns();
        register_class(collection->registry, number++, NULL);
        double pause = now_ns() - start;
        collection->longest_ns = pause > collection->longest_ns ? pause : collection->longest_ns;
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    return NULL;
}

/* With the mutex held. Polling the statistics instead would do the collector's work for it. */
static void watch_for_the_end(void *argument, const mid_event *event)
{
    static size_t freed_classes;
    struct collection *collection = argument;
    if (event->kind == MID_EVENT_CLASS_RECLAIM &&
        ++freed_classes == collection->methods / collection->class_methods)
        atomic_store_explicit(&collection->over, true, memory_order_relaxed);
}

static double longest_register_us(void *argument)
{
    struct collection *collection = argument;
    collection->registry = create_registry(MID_RECLAIM);
    attach_agent(collection->registry);
    mid_loader loader;
    check(mid_loader_register(collection->registry, "huge", &loader));
    for (size_t first = 0; first < collection->methods; first += collection->class_methods)
        register_methods(collection->registry, loader, first, collection->class_methods, NULL);

    check(mid_events_start(collection->registry, watch_for_the_end, collection, 0, NULL, 0));
    pthread_t thread = start_thread(register_meanwhile, collection);
    check(mid_loader_unload(collection->registry, loader));
    pthread_join(thread, NULL);
    return collection->longest_ns / 1000;
}

static double in_own_process(void *collection)
{
    return in_fresh_process(longest_register_us, collection);
}

static void report_pause(const char *name, size_t class_methods)
{
    struct collection collection = {settings.quick ? 500000 : 5000000, class_methods, NULL, false,
                                    0};
    report(name, median_of(in_own_process, &collection, rounds(5)));
}

static struct {
    mid_registry *registry;
    atomic_size_t classes;
    atomic_bool over;
} rush;

static void *register_and_unload(void *unused)
{
    while (!atomic_load_explicit(&rush.over, memory_order_relaxed)) {
        size_t number = atomic_fetch_add_explicit(&rush.classes, 1, memory_order_relaxed);
        check(mid_class_unload(rush.registry, register_class(rush.registry, number, NULL)));
    }
    return unused;
}

static void report_rush(void)
{
    rush.registry = create_registry(MID_RECLAIM);
    attach_agent(rush.registry);
    pthread_t threads[RUSHING_THREADS];
    double start = now_ns();
    for (size_t i = 0; i < RUSHING_THREADS; i++)
        threads[i] = start_thread(register_and_unload, NULL);
    nanosleep(&(struct timespec){.tv_sec = rounds(5)}, NULL);
    atomic_store_explicit(&rush.over, true, memory_order_relaxed);
    for (size_t i = 0; i < RUSHING_THREADS; i++)
        pthread_join(threads[i], NULL);
    double elapsed = now_ns() - start;

    mid_memory memory;
    check(mid_memory_usage(rush.registry, &memory, sizeof memory));
    report("rush_peak_mib", (double)memory.peak_total / (1 << 20));
    report("rush_ns_per_class",
           elapsed / (double)atomic_load_explicit(&rush.classes, memory_order_relaxed));
}

struct two_classes {
    mid_registry *registry;
    mid_class large, small;
};

static double time_drops(mid_registry *registry, mid_class klass)
{
    double start = now_ns();
    for (int i = 0; i < DROPS; i++)
        check(mid_class_drop_lines(registry, klass));
    return now_ns() - start;
}

static double time_large(void *argument)
{
    const struct two_classes *classes = argument;
    return time_drops(classes->registry, classes->large);
}

static double time_small(void *argument)
{
    const struct two_classes *classes = argument;
    return time_drops(classes->registry, classes->small);
}

static void report_drops(void)
{
    struct two_classes classes = {.registry = create_registry(MID_RECLAIM)};
    classes.small = register_class(classes.registry, 0, NULL);
    classes.large = register_class(classes.registry, 1, NULL);
    for (mid_handle handle = 1; handle < 300000; handle++) {
        mid_method_def method = {handle, .lines = &(mid_line){0, 1}, .line_count = 1};
        check(mid_class_add_methods(classes.registry, classes.large, &method, 1, sizeof method,
                                    NULL));
    }
    report("drop_lines_growth", compare(time_large, time_small, &classes, rounds(21)).ratio);
}

void bench_backlog(void)
{
    report_pause("collect_pause_us", CLASS_METHODS);
    report_pause("collect_pause_single_us", 1);
    report_rush();
    report_drops();
}

/* Reading among a million methods while classes unload, over the same in quiet. */
#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#define METHODS ((size_t)1000000 / CLASS_METHODS * CLASS_METHODS)
#define CLASSES (METHODS / CLASS_METHODS)
#define STREAM_LENGTH ((size_t)1 << 20)
#define UNLOADS_A_SECOND 2000
#define VICTIMS 1000
#define ROUND_NS 40e6

/* Every other victim has a loader of its own, and goes with that. */
struct victim {
    mid_loader loader;
    mid_class klass;
};

struct scene {
    mid_registry *registry;
    mid_agent agent;
    mid_loader application;
    mid_id *ids;
    mid_handle *handles;
    size_t position;
    void (*read_stack)(const struct scene *scene, const mid_section *section);

    struct victim victims[VICTIMS];
    size_t loaded;
    atomic_bool round_over;
    double churned_ns;
};

static void load_victim(struct scene *scene)
{
    struct victim *victim = &scene->victims[scene->loaded % VICTIMS];
    victim->loader = scene->application;
    if (scene->loaded % 2)
        check(mid_loader_register(scene->registry, "script", &victim->loader));
    victim->klass =
        register_class_in(scene->registry, victim->loader, CLASSES + scene->loaded++, NULL);
}

static void *churn(void *argument)
{
    struct scene *scene = argument;
    double start = now_ns(), due = start;
    while (!atomic_load_explicit(&scene->round_over, memory_order_relaxed)) {
        const struct victim *victim = &scene->victims[scene->loaded % VICTIMS];
        check(victim->loader == scene->application
                  ? mid_class_unload(scene->registry, victim->klass)
                  : mid_loader_unload(scene->registry, victim->loader));
        load_victim(scene);
        due += 1e9 / UNLOADS_A_SECOND;
        struct timespec until = {(time_t)(due / 1e9), (long)((uint64_t)due % 1000000000)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
    scene->churned_ns += now_ns() - start;
    return NULL;
}

static void resolve_stack(const struct scene *scene, const mid_section *section)
{
    mid_handle handles[STACK_DEPTH];
    mid_resolve_handles(section, &scene->ids[scene->position], STACK_DEPTH, handles);
    require(handles[0] == scene->handles[scene->position], "resolving to the right handle");
}

static void name_stack(const struct scene *scene, const mid_section *section)
{
    mid_method_info infos[STACK_DEPTH];
    mid_resolve_batch(section, &scene->ids[scene->position], STACK_DEPTH, infos, sizeof *infos);
    require(infos[0].handle == scene->handles[scene->position], "resolving to the right method");
}

static void capture_stack(const struct scene *scene, const mid_section *section)
{
    mid_id ids[STACK_DEPTH];
    mid_capture(section, &scene->handles[scene->position], STACK_DEPTH, sizeof(mid_handle), ids);
    require(ids[0] == scene->ids[scene->position], "capturing the right ID");
}

/* Nanoseconds a frame. */
static double time_reading(struct scene *scene)
{
    double start = now_ns(), elapsed = 0;
    size_t frames = 0;
    while (elapsed < ROUND_NS) {
        for (int stacks = 0; stacks < 256; stacks++, frames += STACK_DEPTH) {
            mid_section section;
            mid_read_begin(scene->registry, scene->agent, &section);
            scene->read_stack(scene, &section);
            mid_read_end(&section);
            scene->position = (scene->position + STACK_DEPTH) % STREAM_LENGTH;
        }
        elapsed = now_ns() - start;
    }
    return elapsed / (double)frames;
}

static double time_in_quiet(void *scene)
{
    return time_reading(scene);
}

static double time_in_churn(void *argument)
{
    struct scene *scene = argument;
    atomic_store_explicit(&scene->round_over, false, memory_order_relaxed);
    pthread_t churner = start_thread(churn, scene);
    double cost = time_reading(scene);
    atomic_store_explicit(&scene->round_over, true, memory_order_relaxed);
    pthread_join(churner, NULL);

    /* Lets the collector finish, and what was captured go. */
    mid_ticket ticket;
    check(mid_ticket_take(scene->registry, scene->agent, &ticket));
    check(mid_ticket_release(scene->registry, scene->agent, ticket));
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    return cost;
}

static void set_scene(struct scene *scene)
{
    scene->registry = create_registry(MID_RECLAIM);
    scene->agent = attach_agent(scene->registry);
    check(mid_loader_register(scene->registry, "application", &scene->application));
    static mid_id ids[METHODS];
    for (size_t i = 0; i < CLASSES; i++)
        register_class_in(scene->registry, scene->application, i, &ids[i * CLASS_METHODS]);
    while (scene->loaded < VICTIMS)
        load_victim(scene);
    scene->ids = allocate(STREAM_LENGTH, sizeof *scene->ids);
    scene->handles = allocate(STREAM_LENGTH, sizeof *scene->handles);
    for (size_t i = 0; i < STREAM_LENGTH; i++) {
        size_t method = random_below(METHODS);
        scene->ids[i] = ids[method];
        scene->handles[i] = handle_of_method(method);
    }
}

void bench_churn(void)
{
    static struct scene scene;
    set_scene(&scene);
    scene.read_stack = resolve_stack;
    report_comparison("resolve_churn_vs_quiet",
                      compare(time_in_churn, time_in_quiet, &scene, rounds(61)), NULL,
                      "resolve_quiet_ns");
    scene.read_stack = name_stack;
    report_comparison("names_churn_vs_quiet",
                      compare(time_in_churn, time_in_quiet, &scene, rounds(61)), NULL,
                      "names_quiet_ns");
    scene.read_stack = capture_stack;
    report_comparison("capture_churn_vs_quiet",
                      compare(time_in_churn, time_in_quiet, &scene, rounds(61)), NULL,
                      "capture_quiet_ns");
    report("churn_unloads_per_s", (double)(scene.loaded - VICTIMS) / scene.churned_ns * 1e9);
}

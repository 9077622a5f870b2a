/* The native binding: a known frame beside libgcc's unwinding of it, and what reloads cost. */
#include "bench.h"
#include "native_plugin.h"

#include <methodid/native.h>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <unwind.h>

#define LIBRARIES 8
#define MOST_FRAMES (STACK_DEPTH + 32)
#define REPEATS 200
#define RELOADS 12000
#define RELOADS_PER_FLUSH 100

static mid_registry *registry;
static mid_native *native;
static mid_agent agent;
static void *addresses[MOST_FRAMES];
static mid_id ids[MOST_FRAMES];
static size_t depth;
static struct comparison comparison;

static _Unwind_Reason_Code add_address(struct _Unwind_Context *frame, void *context)
{
    (void)context;
    addresses[depth] = (void *)_Unwind_GetIP(frame);
    return addresses[depth] && ++depth < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static double unwind_ns(void *unused)
{
    const double start = now_ns();
    for (int i = 0; i < REPEATS; i++) {
        depth = 0;
        _Unwind_Backtrace(add_address, unused);
    }
    return (now_ns() - start) / REPEATS / (double)depth;
}

static void capture(void)
{
    mid_section section;
    check(mid_read_begin(registry, agent, &section));
    check(mid_native_capture(native, &section, addresses, depth, NULL, ids));
    mid_read_end(&section);
}

static double capture_ns(void *unused)
{
    (void)unused;
    const double start = now_ns();
    for (int i = 0; i < REPEATS; i++)
        capture();
    const double each = (now_ns() - start) / REPEATS / (double)depth;
    mid_collect(registry);
    return each;
}

static int compare_at_the_top(const struct step *next)
{
    (void)next;
    unwind_ns(NULL);
    comparison = compare(capture_ns, unwind_ns, NULL, rounds(101));
    return 0;
}

/* Its descriptor stays open, so that the next copy has another path. */
static void copy_plugin(char path[32])
{
    const int copy = memfd_create("plugin", 0), original = open(BENCH_PLUGIN, O_RDONLY);
    require(sendfile(copy, original, NULL, 1 << 30) > 0, "copying the plugin");
    close(original);
    snprintf(path, 32, "/proc/self/fd/%d", copy);
}

static const struct step *steps_of(void *plugin)
{
    const struct step *steps = plugin ? dlsym(plugin, "plugin_steps") : NULL;
    require(steps, "loading the plugin");
    return steps;
}

static void compare_frames(void)
{
    const struct step *steps[STACK_DEPTH];
    for (size_t i = 0; i < STACK_DEPTH; i++) {
        char path[32];
        copy_plugin(path);
        steps[i] = steps_of(dlopen(path, RTLD_NOW));
    }
    struct step stack[STACK_DEPTH + 1] = {[STACK_DEPTH] = {compare_at_the_top}};
    for (size_t i = 0; i < STACK_DEPTH; i++)
        stack[i] = steps[i / PLUGIN_STEPS][i % PLUGIN_STEPS];
    stack->run(stack + 1);
    report_comparison("native_vs_unwind", comparison, "native_frame_ns", "unwind_frame_ns");
    for (size_t i = 0; i < STACK_DEPTH; i++)
        stack[i] = steps[i % LIBRARIES][i / LIBRARIES];
    stack->run(stack + 1);
    report_comparison("native_mixed_vs_unwind", comparison, NULL, NULL);
    for (size_t i = 0; i < STACK_DEPTH; i++)
        stack[i] = steps[i][0];
    stack->run(stack + 1);
    report_comparison("native_worst_vs_unwind", comparison, NULL, NULL);
}

static double first_capture_ns, first_name_ns;

static void count_name(void *names, const mid_native_frame *frame)
{
    *(int *)names += *frame->function && frame->line;
}

static __attribute__((noinline)) int capture_caller(const struct step *next)
{
    (void)next;
    addresses[0] = __builtin_return_address(0);
    depth = 1;
    first_capture_ns -= now_ns();
    capture();
    first_capture_ns += now_ns();
    return 0;
}

static void name_and_release(const mid_id *saved)
{
    int names = 0;
    mid_ticket ticket;
    check(mid_native_refresh(native));
    mid_collect(registry);
    check(mid_ticket_take(registry, agent, &ticket));
    first_name_ns -= now_ns();
    for (size_t i = 0; i < RELOADS_PER_FLUSH; i++)
        check(mid_native_symbolize(native, saved[i], count_name, &names));
    first_name_ns += now_ns();
    require(names == RELOADS_PER_FLUSH, "naming the frames");
    check(mid_ticket_release(registry, agent, ticket));
    while (mid_collect(registry) == MID_E_PENDING)
        continue;
}

static double count_entries(const char *path)
{
    double count = 0;
    DIR *directory = opendir(path);
    require(directory, path);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static double count_mappings(void)
{
    double count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps, "reading the mappings");
    for (int c; (c = fgetc(maps)) != EOF;)
        count += c == '\n';
    fclose(maps);
    return count;
}

static void reload(void)
{
    char paths[2][32];
    copy_plugin(paths[0]);
    copy_plugin(paths[1]);
    mid_id saved[RELOADS_PER_FLUSH];
    const double descriptors = count_entries("/proc/self/fd"), mappings = count_mappings();
    for (size_t round = 0; round < RELOADS; round++) {
        void *plugin = dlopen(paths[round % 2], RTLD_NOW);
        steps_of(plugin)->run(&(struct step){capture_caller});
        dlclose(plugin);
        saved[round % RELOADS_PER_FLUSH] = ids[0];
        if ((round + 1) % RELOADS_PER_FLUSH == 0)
            name_and_release(saved);
    }
    mid_stats stats;
    check(mid_registry_stats(registry, &stats, sizeof stats));
    report("new_library_us", first_capture_ns / RELOADS / 1000);
    report("first_name_us", first_name_ns / RELOADS / 1000);
    report("reloaded_registry_kib", (double)stats.total_bytes / 1024);
    report("descriptors_gained", count_entries("/proc/self/fd") - descriptors);
    report("mappings_gained", count_mappings() - mappings);
}

void bench_native(void)
{
    registry = create_registry(MID_RECLAIM | MID_HOST_COLLECTS);
    check(mid_native_connect(registry, &native));
    check(mid_agent_attach(
        registry, &(mid_agent_options){sizeof(mid_agent_options), "", mid_hold_if_captured, NULL},
        &agent));
    compare_frames();
    reload();
}

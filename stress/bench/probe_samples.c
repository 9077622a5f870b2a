/* From a stack to IDs, beside AsyncGetCallTrace. */
#include "probe.h"

#include <methodid/hotspot.h>

#include <dlfcn.h>
#include <string.h>
#include <ucontext.h>

#define WARM_REPEATS 256
#define LARGEST_CACHE_BYTES ((size_t)64 << 20)

/* AsyncGetCallTrace's types, which no JDK header declares. */
struct frame {
    jint bci;
    jmethodID method;
};

struct trace {
    JNIEnv *jni;
    jint frame_count;
    struct frame *frames;
};

struct walk {
    void (*get_call_trace)(struct trace *trace, jint depth, void *context);
    JNIEnv *jni;
    ucontext_t context;
    struct frame frames[STACK_DEPTH];
    mid_registry *own_registry;
    mid_agent own_agent;
    mid_hotspot *hotspot;
    int repeats;
};

static double time_walk(void *context)
{
    struct walk *walk = context;
    struct trace trace = {walk->jni, 0, walk->frames};
    double start = now_ns();
    for (int i = 0; i < walk->repeats; i++)
        walk->get_call_trace(&trace, STACK_DEPTH, &walk->context);
    double elapsed = now_ns() - start;
    require(trace.frame_count == STACK_DEPTH, "walking the stack");
    return elapsed / (walk->repeats * STACK_DEPTH);
}

static double time_capture(void *context)
{
    struct walk *walk = context;
    mid_id ids[STACK_DEPTH] = {0};
    double start = now_ns();
    for (int i = 0; i < walk->repeats; i++) {
        mid_section section;
        mid_read_begin(probe.registry, probe.agent, &section);
        mid_capture(&section, &walk->frames->method, STACK_DEPTH, sizeof *walk->frames, ids);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    for (int i = 0; i < STACK_DEPTH; i++)
        require(ids[i] != 0 && (i == 0 || ids[i] != ids[i - 1]), "capturing distinct methods");
    return elapsed / (walk->repeats * STACK_DEPTH);
}

/* With a native frame after every four methods. The time to fill the frames in is included. */
static double time_capture_in_place(void *context)
{
    struct walk *walk = context;
    struct frame walked[STACK_DEPTH / 4 * 5], frames[STACK_DEPTH / 4 * 5];
    const size_t count = sizeof frames / sizeof *frames;
    for (size_t i = 0; i < count; i++)
        walked[i] = i % 5 == 4 ? (struct frame){.bci = -10} : walk->frames[i - i / 5];
    const mid_frames mixed = {sizeof mixed, &frames->method, count, sizeof *frames, &frames->bci,
                              -9,           INT32_MAX};
    double start = now_ns();
    for (int i = 0; i < walk->repeats; i++) {
        mid_section section;
        memcpy(frames, walked, sizeof frames);
        mid_read_begin(probe.registry, probe.agent, &section);
        mid_capture_frames(&section, &mixed);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    for (size_t i = 0; i < count; i++)
        require((frames[i].method == walked[i].method) == (i % 5 == 4), "capturing in place");
    return elapsed / (walk->repeats * STACK_DEPTH);
}

static double time_walk_and_capture(void *context)
{
    struct walk *walk = context;
    struct trace trace = {walk->jni, 0, walk->frames};
    mid_id ids[STACK_DEPTH] = {0};
    double start = now_ns();
    for (int i = 0; i < walk->repeats; i++) {
        mid_section section;
        walk->get_call_trace(&trace, STACK_DEPTH, &walk->context);
        mid_read_begin(probe.registry, probe.agent, &section);
        mid_capture(&section, &walk->frames->method, STACK_DEPTH, sizeof *walk->frames, ids);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    require(trace.frame_count == STACK_DEPTH && ids[STACK_DEPTH - 1], "walking the stack");
    return elapsed / (walk->repeats * STACK_DEPTH);
}

static double time_sample(void *context)
{
    struct walk *walk = context;
    mid_id ids[STACK_DEPTH];
    int32_t locations[STACK_DEPTH];
    mid_hotspot_stack stack = {.size = sizeof stack, STACK_DEPTH, ids, locations};
    double start = now_ns();
    for (int i = 0; i < walk->repeats; i++) {
        mid_section section;
        mid_read_begin(walk->own_registry, walk->own_agent, &section);
        mid_hotspot_sample(walk->hotspot, &section, &walk->context, &stack);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    require(stack.count == STACK_DEPTH && ids[STACK_DEPTH - 1], "sampling the stack");
    return elapsed / (walk->repeats * STACK_DEPTH);
}

/* As a busy program does between two samples. */
static void fill_caches(void)
{
    static volatile char other_data[LARGEST_CACHE_BYTES];
    for (size_t at = 0; at < sizeof other_data; at += 64)
        other_data[at]++;
}

static double time_cold_sample(void *context)
{
    fill_caches();
    return time_sample(context);
}

static double time_cold_walk_and_capture(void *context)
{
    fill_caches();
    return time_walk_and_capture(context);
}

/* A registry takes one binding, so this has another. False on a CPU that it cannot serve. */
static bool connect_hotspot(struct walk *walk)
{
    const mid_hotspot_options options = {sizeof options,
                                         MID_HOTSPOT_LINES | MID_HOTSPOT_HANDLE_FAULTS};
    JavaVM *vm;
    (*walk->jni)->GetJavaVM(walk->jni, &vm);
    check(mid_registry_create(NULL, &walk->own_registry));
    check(mid_agent_attach(
        walk->own_registry,
        &(mid_agent_options){.size = sizeof(mid_agent_options), .on_unload = mid_hold_if_captured},
        &walk->own_agent));
    return mid_hotspot_connect(vm, walk->own_registry, &options, &walk->hotspot, NULL) == MID_OK;
}

JNIEXPORT void JNICALL Java_Bench_timeCapture(JNIEnv *jni, jclass bench, jint rounds,
                                              jboolean in_streams);
JNIEXPORT void JNICALL Java_Bench_timeCapture(JNIEnv *jni, jclass bench, jint rounds,
                                              jboolean in_streams)
{
    (void)bench;
    static struct walk walk;
    *(void **)&walk.get_call_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
    require(walk.get_call_trace, "finding AsyncGetCallTrace");
    walk.jni = jni;
    walk.repeats = WARM_REPEATS;
    getcontext(&walk.context);
    time_walk(&walk);
    if (!in_streams) {
        probe_print("capture_vs_walk", compare(time_capture, time_walk, &walk, rounds),
                    "capture_ns", "walk_ns");
        probe_print("in_place_vs_capture",
                    compare(time_capture_in_place, time_capture, &walk, rounds), "in_place_ns",
                    "array_capture_ns");
    }
    if (!walk.hotspot && !connect_hotspot(&walk))
        return;
    const struct comparison warm = compare(time_sample, time_walk_and_capture, &walk, rounds);
    walk.repeats = 1;
    const struct comparison cold =
        compare(time_cold_sample, time_cold_walk_and_capture, &walk, rounds);
    if (in_streams) {
        probe_print("stream_sample_vs_asgct", warm, "stream_sample_ns", "stream_asgct_ns");
        probe_print("cold_stream_vs_asgct", cold, "cold_stream_ns", "cold_stream_asgct_ns");
    } else {
        probe_print("sample_vs_asgct", warm, "sample_ns", "asgct_ns");
        probe_print("cold_sample_vs_asgct", cold, "cold_sample_ns", "cold_asgct_ns");
    }
}

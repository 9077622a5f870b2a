/* An agent that times the library against the JVM's own calls. Costs are nanoseconds a method. */
#include "measure.h"

#include <methodid/hotspot.h>
#include <methodid/jvmti.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define DRAWS ((size_t)STACK_DEPTH * 256)
#define WALKS 256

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

static jvmtiEnv *jvmti;
static mid_registry *registry;
static mid_agent agent;

static void JNICALL ignore_class_load(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)env, (void)jni, (void)thread, (void)klass;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    mid_jvmti *binding;
    check(mid_registry_create(NULL, &registry));
    check(mid_agent_attach(registry, &(mid_agent_options){.size = sizeof(mid_agent_options)},
                           &agent));
    check(mid_jvmti_connect(vm, registry, NULL, &binding));
    /* AsyncGetCallTrace refuses to walk unless this event is on. */
    jvmtiEventCallbacks callbacks = {.ClassLoad = ignore_class_load};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL);
}

static void print(const char *name, struct comparison comparison, const char *first,
                  const char *second)
{
    printf("result %s=%g\nresult %s=%g\nresult %s=%g\n", name, comparison.ratio, first,
           comparison.first, second, comparison.second);
    fflush(stdout);
}

struct draws {
    JNIEnv *jni;
    jmethodID methods[DRAWS];
    mid_id ids[DRAWS];
};

/* Draws from all the methods of the classes, which the Java side keeps alive. */
static void draw_methods(struct draws *draws, jobjectArray classes)
{
    JNIEnv *jni = draws->jni;
    size_t seen = 0;
    jmethodID *all = NULL;
    for (jsize i = 0; i < (*jni)->GetArrayLength(jni, classes); i++) {
        jclass klass = (*jni)->GetObjectArrayElement(jni, classes, i);
        jint count;
        jmethodID *methods;
        require((*jvmti)->GetClassMethods(jvmti, klass, &count, &methods) == JVMTI_ERROR_NONE,
                "listing methods");
        all = reallocarray(all, seen + count + 1, sizeof(jmethodID));
        require(all, "allocating memory");
        for (jint m = 0; m < count; m++)
            all[seen++] = methods[m];
        (*jvmti)->Deallocate(jvmti, (unsigned char *)methods);
        (*jni)->DeleteLocalRef(jni, klass);
    }
    require(seen > 0, "finding methods");
    for (size_t i = 0; i < DRAWS; i++) {
        draws->methods[i] = all[random_below(seen)];
        check(mid_method_find(registry, (mid_handle)draws->methods[i], &draws->ids[i]));
    }
    free(all);
}

static double time_jvmti_names(void *context)
{
    struct draws *draws = context;
    double start = now_ns();
    for (size_t i = 0; i < DRAWS; i++) {
        char *name = NULL, *signature = NULL, *class_name = NULL;
        jclass klass = NULL;
        require(!(*jvmti)->GetMethodName(jvmti, draws->methods[i], &name, &signature, NULL) &&
                    !(*jvmti)->GetMethodDeclaringClass(jvmti, draws->methods[i], &klass) &&
                    !(*jvmti)->GetClassSignature(jvmti, klass, &class_name, NULL),
                "naming a method");
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)class_name);
        (*draws->jni)->DeleteLocalRef(draws->jni, klass);
    }
    return (now_ns() - start) / DRAWS;
}

static double time_our_names(void *context)
{
    struct draws *draws = context;
    mid_method_info infos[STACK_DEPTH];
    double start = now_ns();
    for (size_t at = 0; at < DRAWS; at += STACK_DEPTH) {
        mid_section section;
        check(mid_read_begin(registry, agent, &section));
        check(mid_resolve_batch(&section, &draws->ids[at], STACK_DEPTH, infos, sizeof *infos));
        require(*infos->name && *infos->class_name, "naming an ID");
        mid_read_end(&section);
    }
    return (now_ns() - start) / DRAWS;
}

JNIEXPORT void JNICALL Java_Bench_timeNames(JNIEnv *jni, jclass bench, jobjectArray classes,
                                            jint rounds);
JNIEXPORT void JNICALL Java_Bench_timeNames(JNIEnv *jni, jclass bench, jobjectArray classes,
                                            jint rounds)
{
    (void)bench;
    static struct draws draws;
    draws.jni = jni;
    draw_methods(&draws, classes);
    print("jvmti_vs_names", compare(time_jvmti_names, time_our_names, &draws, rounds),
          "jvmti_names_ns", "names_ns");
}

struct walk {
    void (*get_call_trace)(struct trace *trace, jint depth, void *context);
    JNIEnv *jni;
    ucontext_t context;
    struct frame frames[STACK_DEPTH];
    mid_registry *own_registry;
    mid_agent own_agent;
    mid_hotspot *hotspot;
};

static double time_walk(void *context)
{
    struct walk *walk = context;
    struct trace trace = {walk->jni, 0, walk->frames};
    double start = now_ns();
    for (int i = 0; i < WALKS; i++)
        walk->get_call_trace(&trace, STACK_DEPTH, &walk->context);
    double elapsed = now_ns() - start;
    require(trace.frame_count == STACK_DEPTH, "walking the stack");
    return elapsed / (WALKS * STACK_DEPTH);
}

static double time_capture(void *context)
{
    struct walk *walk = context;
    mid_id ids[STACK_DEPTH];
    double start = now_ns();
    for (int i = 0; i < WALKS; i++) {
        mid_section section;
        mid_read_begin(registry, agent, &section);
        mid_capture(&section, &walk->frames->method, STACK_DEPTH, sizeof *walk->frames, ids);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    for (int i = 0; i < STACK_DEPTH; i++)
        require(ids[i] != 0 && (i == 0 || ids[i] != ids[i - 1]), "capturing distinct methods");
    return elapsed / (WALKS * STACK_DEPTH);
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
    for (int i = 0; i < WALKS; i++) {
        mid_section section;
        memcpy(frames, walked, sizeof frames);
        mid_read_begin(registry, agent, &section);
        mid_capture_frames(&section, &mixed);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    for (size_t i = 0; i < count; i++)
        require((frames[i].method == walked[i].method) == (i % 5 == 4), "capturing in place");
    return elapsed / (WALKS * STACK_DEPTH);
}

static double time_walk_and_capture(void *context)
{
    struct walk *walk = context;
    struct trace trace = {walk->jni, 0, walk->frames};
    mid_id ids[STACK_DEPTH];
    double start = now_ns();
    for (int i = 0; i < WALKS; i++) {
        mid_section section;
        walk->get_call_trace(&trace, STACK_DEPTH, &walk->context);
        mid_read_begin(registry, agent, &section);
        mid_capture(&section, &walk->frames->method, STACK_DEPTH, sizeof *walk->frames, ids);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    require(trace.frame_count == STACK_DEPTH && ids[STACK_DEPTH - 1], "walking the stack");
    return elapsed / (WALKS * STACK_DEPTH);
}

static double time_sample(void *context)
{
    struct walk *walk = context;
    mid_id ids[STACK_DEPTH];
    int32_t locations[STACK_DEPTH];
    mid_hotspot_stack stack = {.size = sizeof stack, STACK_DEPTH, ids, locations};
    double start = now_ns();
    for (int i = 0; i < WALKS; i++) {
        mid_section section;
        mid_read_begin(walk->own_registry, walk->own_agent, &section);
        mid_hotspot_sample(walk->hotspot, &section, &walk->context, &stack);
        mid_read_end(&section);
    }
    double elapsed = now_ns() - start;
    require(stack.count == STACK_DEPTH && ids[STACK_DEPTH - 1], "sampling the stack");
    return elapsed / (WALKS * STACK_DEPTH);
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
    getcontext(&walk.context);
    time_walk(&walk);
    if (!in_streams) {
        print("capture_vs_walk", compare(time_capture, time_walk, &walk, rounds), "capture_ns",
              "walk_ns");
        print("in_place_vs_capture", compare(time_capture_in_place, time_capture, &walk, rounds),
              "in_place_ns", "array_capture_ns");
    }
    if (!walk.hotspot && !connect_hotspot(&walk))
        return;
    const struct comparison comparison = compare(time_sample, time_walk_and_capture, &walk, rounds);
    if (in_streams)
        print("stream_sample_vs_asgct", comparison, "stream_sample_ns", "stream_asgct_ns");
    else
        print("sample_vs_asgct", comparison, "sample_ns", "asgct_ns");
}

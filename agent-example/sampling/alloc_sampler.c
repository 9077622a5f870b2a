/* Samples allocations: a walk in each SampledObjectAlloc event. */
#include "sampling/sampler.h"

#include "base/linux.h"
#include "base/message.h"
#include "loaders.h"
#include "sampling/garbage.h"
#include "sampling/thinning.h"

#include <stdlib.h>
#include <string.h>

/* async-profiler's mark on an allocated type. */
#define TYPE_SUFFIX "_[i]"
#define TYPE_NAME_BYTES 1020

/* can_support_value_objects, which is in no header before JDK 28's. */
#define VALUE_OBJECTS_JDK 28
#define VALUE_OBJECTS_BIT 45

static const jvmtiEvent events[] = {JVMTI_EVENT_THREAD_START, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, 0};
static const jvmtiCapabilities capabilities = {.can_generate_sampled_object_alloc_events = 1};

/* What is known of a thread that we have seen start, or take a sample. */
struct allocator {
    /* The JVM draws each distance to a sample from this: at its start, and at each sample. */
    uint64_t drawn_interval;
    struct thinning thinning;
};

static pthread_key_t allocator_key;
static bool has_key;
static _Atomic uint64_t current_interval, interval_of_unseen_threads = JVM_ALLOC_INTERVAL;

/* NULL without memory. */
static struct allocator *own_allocator(void)
{
    struct allocator *allocator = pthread_getspecific(allocator_key);
    if (allocator || !(allocator = malloc(sizeof *allocator)))
        return allocator;
    *allocator = (struct allocator){interval_of_unseen_threads, thinning_start()};
    if (pthread_setspecific(allocator_key, allocator) == 0)
        return allocator;
    free(allocator);
    return NULL;
}

/* Gives the interval of the draw before. */
static uint64_t note_draw(struct allocator *allocator)
{
    const uint64_t before = allocator->drawn_interval;
    allocator->drawn_interval = current_interval;
    return before;
}

static void name_type(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, jclass type,
                      char *name)
{
    const struct options *options = recorder->options;
    char *signature = NULL;
    sprintf(name, "[unknown]");
    if ((*jvmti)->GetClassSignature(jvmti, type, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    mid_jvmti_type_name(signature, options->normalize ? MID_JVMTI_NAME_NORMALIZE : 0, name,
                        TYPE_NAME_BYTES);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    name = stpcpy(name + strlen(name), TYPE_SUFFIX);
    struct loader loader;
    if (options->marks_loaders && loader_of_class(recorder, jvmti, jni, type, &loader))
        sprintf(name, " [%s]", loader.mark);
}

struct allocation {
    jthread thread;
    jobject object;
    jclass type;
    struct estimate estimate;
};

static void record(struct recorder *recorder, JNIEnv *jni, const struct allocation *allocation,
                   struct sample *sample)
{
    const bool live = recorder->options->live;
    mid_jvm_event event = {.count = allocation->estimate.objects,
                           .flags = live ? MID_JVM_EVENT_KEEP : 0};
    sample->collections = live ? garbage_collections_begun() : 0;
    if (live && !allocation->object)
        recorder_lose(recorder, LOSS_NO_IDENTITY, sample);
    else
        recorder_record(recorder, sample, &event);
    if (event.kept &&
        !live_objects_add(&recorder->live, recorder->jvm, jni, allocation->object, event.kept))
        recorder_lose(recorder, LOSS_NO_MEMORY, sample);
}

static void take_sample(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni,
                        const struct allocation *allocation)
{
    char thread_name[THREAD_NAME_BYTES] = "";
    char type_name[TYPE_NAME_BYTES + sizeof TYPE_SUFFIX + sizeof " []" + LOADER_MARK_BYTES];
    struct sample sample = {
        .thread_name = thread_name, .leaf = type_name, .weight = allocation->estimate.bytes};
    if (recorder->options->threads) {
        sample.tid = current_tid();
        jvm_thread_name(jvmti, jni, allocation->thread, thread_name);
    }
    name_type(recorder, jvmti, jni, allocation->type, type_name);
    record(recorder, jni, allocation, &sample);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                  jclass type, jlong size)
{
    struct allocator *allocator = own_allocator();
    const uint64_t interval = allocator ? note_draw(allocator) : 0;
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    struct allocation allocation = {.thread = thread, .object = object, .type = type};
    if (!recorder->options->alloc_bytes) {
        /* A late event has found the recorder of a later session, which samples CPU time. */
    } else if (!allocator) {
        recorder_lose(recorder, LOSS_NO_MEMORY, &(struct sample){.weight = 1});
    } else if (thinning_weigh(&allocator->thinning, size, interval, &allocation.estimate)) {
        take_sample(recorder, jvmti, jni, &allocation);
        thinning_end_sample(&allocator->thinning, interval);
    } else {
        atomic_fetch_add_explicit(&recorder->skipped, 1, memory_order_relaxed);
    }
    recorder_leave();
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    struct allocator *allocator = own_allocator();
    if (allocator)
        note_draw(allocator);
}

static bool set_interval(jvmtiEnv *jvmti, uint64_t bytes)
{
    current_interval = bytes;
    return jvm_check(jvmti, (*jvmti)->SetHeapSamplingInterval(jvmti, (jint)bytes),
                     "set the sampling interval");
}

/* Without it the JVM reports no allocation of a value object. It refuses it outside a preview. */
static void ask_for_value_objects(jvmtiEnv *jvmti)
{
    jvmtiCapabilities wanted = {0};
    ((unsigned char *)&wanted)[VALUE_OBJECTS_BIT / 8] = 1 << VALUE_OBJECTS_BIT % 8;
    if (jvm_version(jvmti) >= VALUE_OBJECTS_JDK)
        (*jvmti)->AddCapabilities(jvmti, &wanted);
}

static bool prepare(jvmtiEnv *jvmti, const struct options *options, bool at_launch,
                    jvmtiEventCallbacks *callbacks)
{
    if (jvm_version(jvmti) < 11)
        return fail("event=alloc needs JDK 11 or later");
    if (!has_key && !(has_key = pthread_key_create(&allocator_key, free) == 0))
        return fail("cannot sample allocations: no pthread key is free");
    callbacks->SampledObjectAlloc = on_allocation;
    callbacks->ThreadStart = on_thread_start;
    if (!jvm_check(jvmti, (*jvmti)->AddCapabilities(jvmti, &capabilities),
                   "sample allocations, which only one agent at a time may do"))
        return false;
    ask_for_value_objects(jvmti);
    if (!at_launch)
        return true;
    /* The JVM has no thread yet, so even the first will draw from ours. */
    interval_of_unseen_threads = options->alloc_bytes;
    return set_interval(jvmti, options->alloc_bytes);
}

static bool start(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jni;
    return set_interval(jvmti, recorder->options->alloc_bytes) &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

static void tend(struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, bool before_flush)
{
    (void)jvmti, (void)before_flush;
    if (jni)
        live_objects_sweep(&recorder->live, recorder->jvm, jni, false);
}

/* No event tells of the threads that start before the next session: they need a known interval. */
static void stop(struct recorder *recorder, jvmtiEnv *jvmti)
{
    (void)recorder;
    if (!jvmti)
        return;
    jvm_set_events(jvmti, JVMTI_DISABLE, events);
    set_interval(jvmti, JVM_ALLOC_INTERVAL);
    interval_of_unseen_threads = JVM_ALLOC_INTERVAL;
    (*jvmti)->RelinquishCapabilities(jvmti, &capabilities);
}

const struct sampler alloc_sampler = {prepare, start, tend, stop};

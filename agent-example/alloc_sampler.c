/* Samples allocations, with the binding in lazy mode: SampledObjectAlloc, mid_jvmti_capture(). */
#include "sampler.h"

#include "jvm.h"
#include "message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* async-profiler's mark on an allocated type. */
#define TYPE_SUFFIX "_[i]"

struct scratch {
    jvmtiFrameInfo frames[WALK_DEPTH];
    mid_id ids[WALK_DEPTH];
    uint32_t locations[WALK_DEPTH];
    char thread_name[THREAD_NAME_BYTES];
    char type_name[1024];
};

static const jvmtiEvent events[] = {JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, 0};
static const jvmtiCapabilities capabilities = {.can_generate_sampled_object_alloc_events = 1};

/* An object is sampled with the chance 1 - e^(-size/interval), and stands for those that are not.
 */
static uint64_t bytes_represented(jlong size, uint64_t interval)
{
    return (uint64_t)llround((double)size / -expm1(-(double)size / (double)interval));
}

static void name_type(jvmtiEnv *jvmti, jclass type, bool normalize, char *name, size_t size)
{
    char *signature = NULL;
    snprintf(name, size, "[unknown]");
    if ((*jvmti)->GetClassSignature(jvmti, type, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    mid_jvmti_type_name(signature, normalize ? MID_JVMTI_NAME_NORMALIZE : 0, name,
                        size - strlen(TYPE_SUFFIX));
    memcpy(name + strlen(name), TYPE_SUFFIX, sizeof TYPE_SUFFIX);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

static void capture(struct recorder *recorder, JNIEnv *jni, struct scratch *scratch, jlong size)
{
    struct sample sample = {
        .thread_name = scratch->thread_name,
        .leaf = scratch->type_name,
        .ids = scratch->ids,
        .weight = bytes_represented(size, recorder->options->alloc_bytes),
    };
    mid_section section;
    mid_status status = mid_jvmti_capture(recorder->binding, jni, recorder->agent, WALK_DEPTH,
                                          scratch->frames, scratch->ids, &sample.depth, &section);
    if (status != MID_OK) {
        recorder_lose(recorder, status == MID_E_BUSY ? LOSS_BUSY : LOSS_NOT_WALKABLE, 1);
        return;
    }
    if (recorder->options->lines) {
        for (size_t i = 0; i < sample.depth; i++)
            scratch->locations[i] = location_of(scratch->frames[i].location);
        sample.locations = scratch->locations;
    }
    recorder_store(recorder, &sample);
    mid_read_end(&section);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                  jclass type, jlong size)
{
    (void)object;
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    const struct options *options = recorder->options;
    /* A late event may find the recorder of a later session, which samples CPU time. */
    struct scratch *scratch = options->alloc_bytes ? malloc(sizeof *scratch) : NULL;
    if (scratch) {
        *scratch->thread_name = '\0';
        if (options->threads)
            jvm_thread_name(jvmti, jni, thread, scratch->thread_name);
        name_type(jvmti, type, options->normalize, scratch->type_name, sizeof scratch->type_name);
        capture(recorder, jni, scratch, size);
        free(scratch);
    } else if (options->alloc_bytes) {
        recorder_lose(recorder, LOSS_NO_MEMORY, 1);
    }
    recorder_leave();
}

static bool prepare(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks)
{
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < 11)
        return fail("event=alloc needs JDK 11 or later");
    callbacks->SampledObjectAlloc = on_allocation;
    return jvm_check(jvmti, (*jvmti)->AddCapabilities(jvmti, &capabilities),
                     "sample allocations, which only one agent at a time may do");
}

static bool start(jvmtiEnv *jvmti, JNIEnv *jni, const struct options *options)
{
    (void)jni;
    return jvm_check(jvmti, (*jvmti)->SetHeapSamplingInterval(jvmti, (jint)options->alloc_bytes),
                     "set the sampling interval") &&
           jvm_set_events(jvmti, JVMTI_ENABLE, events);
}

static void stop(jvmtiEnv *jvmti)
{
    jvm_set_events(jvmti, JVMTI_DISABLE, events);
    (*jvmti)->RelinquishCapabilities(jvmti, &capabilities);
}

const struct sampler alloc_sampler = {prepare, start, stop};

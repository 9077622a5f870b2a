/* Samples allocations: a walk in each SampledObjectAlloc event. */
#include "sampler.h"

#include "jvm.h"
#include "message.h"
#include "walker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* async-profiler's mark on an allocated type. */
#define TYPE_SUFFIX "_[i]"

struct allocation {
    struct scratch scratch;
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

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                  jclass type, jlong size)
{
    (void)object;
    struct recorder *recorder = recorder_enter();
    if (!recorder)
        return;
    const struct options *options = recorder->options;
    /* A late event may find the recorder of a later session, which samples CPU time. */
    struct allocation *allocation = options->alloc_bytes ? malloc(sizeof *allocation) : NULL;
    if (allocation) {
        *allocation->thread_name = '\0';
        if (options->threads)
            jvm_thread_name(jvmti, jni, thread, allocation->thread_name);
        name_type(jvmti, type, options->normalize, allocation->type_name,
                  sizeof allocation->type_name);
        struct sample sample = {
            .thread_name = allocation->thread_name,
            .leaf = allocation->type_name,
            .weight = bytes_represented(size, options->alloc_bytes),
        };
        walker_record(recorder, &(struct sampled_thread){.jvmti = jvmti, .jni = jni},
                      &allocation->scratch, &sample);
        free(allocation);
    } else if (options->alloc_bytes) {
        recorder_lose(recorder, LOSS_NO_MEMORY, 1);
    }
    recorder_leave();
}

static bool prepare(jvmtiEnv *jvmti, jvmtiEventCallbacks *callbacks)
{
    if (jvm_version(jvmti) < 11)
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

/* Waits for the calls in which Java agents are changing classes, found on the threads' stacks. */
#include "jvm/jvmti/binding.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

/* The JVM sets this many aside for each thread. Deeper stacks are read one by one. */
#define SNAPSHOT_FRAMES 1024

/* Naps are counted, not timed, so that a long GC pause does not use the wait up. */
#define MAX_NAPS 100
#define NAP_NS (20 * NS_PER_MS)

struct search {
    const mid_jvmti *binding;
    jmethodID redefine, retransform;
    unsigned naps_left;
};

/* The frames are only compared: they are another thread's, and may have unloaded since. */
static bool has_changing_call(const struct search *search, const jvmtiFrameInfo *frames, jint count)
{
    for (jint i = 0; i < count; i++) {
        if (frames[i].method == search->redefine || frames[i].method == search->retransform)
            return true;
    }
    return false;
}

/* Reads the whole stack in one call, since a running thread's frames shift between two. */
static bool may_be_changing_classes(const struct search *search, jthread thread)
{
    jvmtiEnv *jvmti = search->binding->jvmti;
    for (size_t capacity = (size_t)2 * SNAPSHOT_FRAMES; capacity <= INT32_MAX; capacity *= 2) {
        jvmtiFrameInfo *frames = malloc(capacity * sizeof *frames);
        if (!frames)
            break;
        jint count = 0;
        const jvmtiError error =
            (*jvmti)->GetStackTrace(jvmti, thread, 0, (jint)capacity, frames, &count);
        const bool changing = error ? error != JVMTI_ERROR_THREAD_NOT_ALIVE
                                    : has_changing_call(search, frames, count);
        free(frames);
        if (changing || (size_t)count < capacity)
            return changing;
    }
    return true;
}

static bool is_current_thread(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    jthread current = NULL;
    (*jvmti)->GetCurrentThread(jvmti, &current);
    const bool same = (*jni)->IsSameObject(jni, thread, current);
    (*jni)->DeleteLocalRef(jni, current);
    return same;
}

/* Once out of the call is enough: the hook sees any that the thread makes later. */
static bool await_thread(struct search *search, JNIEnv *jni, const jvmtiStackInfo *stack)
{
    if (stack->frame_count < SNAPSHOT_FRAMES &&
        !has_changing_call(search, stack->frame_buffer, stack->frame_count))
        return true;
    while (may_be_changing_classes(search, stack->thread)) {
        if (search->naps_left == 0 || is_current_thread(search->binding->jvmti, jni, stack->thread))
            return false;
        search->naps_left--;
        clock_nap(NAP_NS, NAP_NS);
    }
    return true;
}

static bool await_all_threads(struct search *search, JNIEnv *jni, jint references_held)
{
    jvmtiEnv *jvmti = search->binding->jvmti;
    jint count;
    jvmtiStackInfo *stacks;
    if ((*jvmti)->GetAllStackTraces(jvmti, SNAPSHOT_FRAMES, &stacks, &count))
        return false;
    (*jni)->EnsureLocalCapacity(jni, references_held + count + 1); /* for -Xcheck:jni */
    bool finished = true;
    for (jint i = 0; i < count; i++) {
        finished = finished && await_thread(search, jni, &stacks[i]);
        (*jni)->DeleteLocalRef(jni, stacks[i].thread);
    }
    deallocate(search->binding, stacks);
    return finished;
}

static bool find_changing_calls(struct search *search, jclass instrumentation)
{
    jvmtiEnv *jvmti = search->binding->jvmti;
    jint count;
    jmethodID *methods;
    if ((*jvmti)->GetClassMethods(jvmti, instrumentation, &count, &methods))
        return false;
    for (jint i = 0; i < count; i++) {
        char *name;
        if ((*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL))
            continue;
        if (strcmp(name, "redefineClasses") == 0)
            search->redefine = methods[i];
        if (strcmp(name, "retransformClasses") == 0)
            search->retransform = methods[i];
        deallocate(search->binding, name);
    }
    deallocate(search->binding, methods);
    return search->redefine && search->retransform;
}

static bool is_instrumentation_in_use(const mid_jvmti *binding, jclass klass)
{
    jvmtiEnv *jvmti = binding->jvmti;
    char *signature = NULL;
    jint status = 0;
    const bool is = !(*jvmti)->GetClassSignature(jvmti, klass, &signature, NULL) &&
                    strcmp(signature, "Lsun/instrument/InstrumentationImpl;") == 0 &&
                    !(*jvmti)->GetClassStatus(jvmti, klass, &status) &&
                    status & JVMTI_CLASS_STATUS_PREPARED;
    deallocate(binding, signature);
    return is;
}

bool midp_jvmti_await_java_agents(const mid_jvmti *binding, JNIEnv *jni, const jclass *loaded,
                                  jint count)
{
    struct search search = {.binding = binding, .naps_left = MAX_NAPS};
    /* Not FindClass, which would load the class into a JVM that has no Java agent. */
    for (jint i = 0; i < count; i++) {
        if (is_instrumentation_in_use(binding, loaded[i]))
            return find_changing_calls(&search, loaded[i]) &&
                   await_all_threads(&search, jni, count);
    }
    return true;
}

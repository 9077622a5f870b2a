/*
 * Keeps line tables from outliving the code that they describe. A class that changes loses its
 * lines for good: no event says when the new code is in place, and an old frame whose bytecode did
 * not change keeps its jmethodID, though its lines may have moved.
 */
#include "binding.h"

#include <string.h>

/* A transformer's own frames lie above the call that is looked for. */
#define SEARCHED_FRAMES 1024

void midp_jvmti_forgo_lines(mid_jvmti *binding)
{
    pthread_mutex_lock(&binding->lines_lock);
    binding->lines_forgone = true;
    pthread_mutex_unlock(&binding->lines_lock);
}

void midp_jvmti_note_redefinition(mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    count_one(&binding->redefinitions);
    struct record *record;
    if (midp_jvmti_find_class(binding, jni, klass, &record) != MID_OK) {
        /* The class has no record, so no lines yet; but any class met later could be this one. */
        midp_jvmti_forgo_lines(binding);
        return;
    }
    pthread_mutex_lock(&binding->lines_lock);
    record->redefined = true;
    mid_class_drop_lines(binding->registry, record->value);
    pthread_mutex_unlock(&binding->lines_lock);
}

bool midp_jvmti_changed_unseen(const mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    /* HotSpot counts a superclass's changes here too, which costs lines but gives no wrong one. */
    jfieldID field = atomic_load_explicit(&binding->redefined_count, memory_order_acquire);
    return !field || (*jni)->GetIntField(jni, klass, field) != 0;
}

/* `method` is only compared: it comes from another thread's stack, and may have unloaded since. */
static bool may_be_on_a_stack(jmethodID method, const jvmtiStackInfo *stacks, jint stack_count)
{
    for (const jvmtiStackInfo *stack = stacks; stack < stacks + stack_count; stack++) {
        if (stack->frame_count == SEARCHED_FRAMES)
            return true; /* it may be among the frames that were cut */
        for (jint i = 0; i < stack->frame_count; i++) {
            if (stack->frame_buffer[i].method == method)
                return true;
        }
    }
    return false;
}

/* True, too, if the JVM will not say. */
static bool is_changing_classes(const mid_jvmti *binding, JNIEnv *jni, jclass instrumentation)
{
    jvmtiEnv *jvmti = binding->jvmti;
    jint method_count = 0, stack_count = 0;
    jmethodID *methods = NULL;
    jvmtiStackInfo *stacks = NULL;
    bool changing = (*jvmti)->GetClassMethods(jvmti, instrumentation, &method_count, &methods) ||
                    (*jvmti)->GetAllStackTraces(jvmti, SEARCHED_FRAMES, &stacks, &stack_count);
    for (jint i = 0; !changing && i < method_count; i++) {
        char *name = NULL;
        changing =
            (*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL) ||
            ((strcmp(name, "redefineClasses") == 0 || strcmp(name, "retransformClasses") == 0) &&
             may_be_on_a_stack(methods[i], stacks, stack_count));
        deallocate(binding, name);
    }
    for (jint i = 0; i < stack_count; i++)
        (*jni)->DeleteLocalRef(jni, stacks[i].thread);
    deallocate(binding, stacks);
    deallocate(binding, methods);
    return changing;
}

static bool is_instrumentation(const mid_jvmti *binding, jclass klass)
{
    char *signature = NULL;
    bool is = !(*binding->jvmti)->GetClassSignature(binding->jvmti, klass, &signature, NULL) &&
              strcmp(signature, "Lsun/instrument/InstrumentationImpl;") == 0;
    deallocate(binding, signature);
    return is;
}

mid_status midp_jvmti_look_back(mid_jvmti *binding, JNIEnv *jni)
{
    jint count;
    jclass *classes;
    /* Not FindClass, which would load the class into a JVM that has no Java agent. */
    mid_status status =
        status_of((*binding->jvmti)->GetLoadedClasses(binding->jvmti, &count, &classes));
    if (status != MID_OK)
        return status;
    (*jni)->EnsureLocalCapacity(jni, count + 1);
    jclass class_class = (*jni)->GetObjectClass(jni, classes[0]);
    jfieldID field = (*jni)->GetFieldID(jni, class_class, "classRedefinedCount", "I");
    (*jni)->DeleteLocalRef(jni, class_class);
    bool unsure = !field;
    if (unsure)
        (*jni)->ExceptionClear(jni);

    for (jint i = 0; i < count; i++) {
        unsure = unsure || (is_instrumentation(binding, classes[i]) &&
                            is_changing_classes(binding, jni, classes[i]));
        (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    deallocate(binding, classes);
    if (unsure)
        midp_jvmti_forgo_lines(binding);
    /* Pairs with midp_jvmti_changed_unseen(): a capture that comes sooner takes no lines. */
    atomic_store_explicit(&binding->redefined_count, field, memory_order_release);
    return MID_OK;
}

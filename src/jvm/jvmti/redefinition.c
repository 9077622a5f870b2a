/*
 * Keeps line tables from outliving the code that they describe. A class that changes is marked, and
 * has no lines from then on: no event says when the new code is in place, and an old frame whose
 * bytecode did not change keeps its jmethodID, though its lines may have moved.
 *
 * A mark is a tag in an environment of its own, so that it needs no record and no room in the
 * registry. No doubt about one class then has to cost the others their lines.
 */
#include "jvm/jvmti/binding.h"

#include "base/clock.h"

#define CHANGED_MARK 1

/* Going on without the mark could give wrong lines. HotSpot never reports a lack of memory here. */
static void set_mark(const mid_jvmti *binding, jclass klass)
{
    jvmtiEnv *marks = binding->marks;
    while ((*marks)->SetTag(marks, klass, CHANGED_MARK) == JVMTI_ERROR_OUT_OF_MEMORY &&
           !users_are_shut_out(&binding->users))
        clock_nap(NS_PER_MS, NS_PER_MS);
}

void midp_jvmti_mark_changed(mid_jvmti *binding, jclass klass)
{
    /* The mark, then the record. add_with_lines() goes the other way, so one sees the other. */
    set_mark(binding, klass);
    struct record *record;
    if (midp_jvmti_get_record(binding, klass, &record) != MID_OK || !record)
        return;
    pthread_mutex_lock(&binding->lines_lock);
    record->redefined = true;
    mid_class_drop_lines(binding->registry, record->value);
    count_without_lines(binding, record);
    pthread_mutex_unlock(&binding->lines_lock);
}

bool midp_jvmti_has_redefined_count(const mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    return binding->redefined_count && (*jni)->GetIntField(jni, klass, binding->redefined_count);
}

/* True, too, if the JVM will not say. */
static bool is_marked(const mid_jvmti *binding, jclass klass)
{
    jlong tag = 0;
    return (*binding->marks)->GetTag(binding->marks, klass, &tag) || tag == CHANGED_MARK;
}

static bool has_marked_superclass(const mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    jclass superclass = (*jni)->GetSuperclass(jni, klass);
    while (superclass && !is_marked(binding, superclass)) {
        jclass next = (*jni)->GetSuperclass(jni, superclass);
        (*jni)->DeleteLocalRef(jni, superclass);
        superclass = next;
    }
    const bool found = superclass != NULL;
    (*jni)->DeleteLocalRef(jni, superclass);
    return found;
}

bool midp_jvmti_may_have_changed(const mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    /* Pairs with midp_jvmti_look_back(): a capture that comes sooner could miss a mark. */
    if (!atomic_load_explicit(&binding->looked_back, memory_order_acquire) ||
        is_marked(binding, klass))
        return true;
    /* A count that no mark explains is from a change that the look back could not see coming. */
    return midp_jvmti_has_redefined_count(binding, jni, klass) &&
           !has_marked_superclass(binding, jni, klass);
}

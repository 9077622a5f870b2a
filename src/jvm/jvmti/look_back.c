/* Marks the classes that may have passed ClassFileLoadHook before the binding listened to it. */
#include "jvm/jvmti/binding.h"

static jfieldID find_redefined_count(JNIEnv *jni, jclass any_class)
{
    jclass class_class = (*jni)->GetObjectClass(jni, any_class);
    jfieldID field = (*jni)->GetFieldID(jni, class_class, "classRedefinedCount", "I");
    if (!field)
        (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, class_class);
    return field;
}

mid_status midp_jvmti_look_back(mid_jvmti *binding, JNIEnv *jni)
{
    jint count;
    jclass *classes;
    mid_status status =
        status_of((*binding->jvmti)->GetLoadedClasses(binding->jvmti, &count, &classes));
    if (status != MID_OK)
        return status;
    (*jni)->EnsureLocalCapacity(jni, count + 1);
    binding->redefined_count = find_redefined_count(jni, classes[0]);
    /* A change shows in the count only once it is complete. */
    const bool counts_tell_all =
        binding->redefined_count && midp_jvmti_await_java_agents(binding, jni, classes, count);

    for (jint i = 0; i < count; i++) {
        /* A count equal to the superclass's proves nothing: the class may have loaded after that
         * one's change, and then changed itself. */
        if (!counts_tell_all || midp_jvmti_has_redefined_count(binding, jni, classes[i]))
            midp_jvmti_mark_changed(binding, classes[i]);
        (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    deallocate(binding, classes);
    /* Pairs with midp_jvmti_may_have_changed(), which then sees the marks and the field. */
    atomic_store_explicit(&binding->looked_back, true, memory_order_release);
    return MID_OK;
}

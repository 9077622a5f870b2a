/* The JVMTI events that the binding listens to. */
#include "jvm/jvmti/binding.h"

/*
 * NULL once the binding is closed. GetEnvironmentLocalStorage is one of the few calls that
 * ObjectFree may make.
 */
static mid_jvmti *enter_binding_of(jvmtiEnv *jvmti)
{
    mid_jvmti *binding = NULL;
    (*jvmti)->GetEnvironmentLocalStorage(jvmti, (void **)&binding);
    return binding && users_enter(&binding->users) ? binding : NULL;
}

static void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)thread;
    mid_jvmti *binding = enter_binding_of(jvmti);
    if (!binding)
        return;
    midp_jvmti_register_class(binding, jni, klass);
    users_leave(&binding->users);
}

static void JNICALL on_object_free(jvmtiEnv *jvmti, jlong tag)
{
    mid_jvmti *binding = enter_binding_of(jvmti);
    if (!binding)
        return;
    midp_jvmti_unload(binding, (struct record *)(uintptr_t)tag);
    users_leave(&binding->users);
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint size,
                                  const unsigned char *bytes, jint *new_size,
                                  unsigned char **new_bytes)
{
    (void)jni, (void)loader, (void)name, (void)domain, (void)size, (void)bytes;
    (void)new_size, (void)new_bytes;
    mid_jvmti *binding = redefined ? enter_binding_of(jvmti) : NULL;
    if (!binding)
        return;
    count_one(&binding->redefinitions);
    midp_jvmti_mark_changed(binding, redefined);
    users_leave(&binding->users);
}

static mid_status enable(jvmtiEnv *jvmti, jvmtiEvent event)
{
    return status_of((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL));
}

static mid_status register_prepared_classes(mid_jvmti *binding, JNIEnv *jni)
{
    jvmtiEnv *jvmti = binding->jvmti;
    jint count;
    jclass *classes;
    mid_status status = status_of((*jvmti)->GetLoadedClasses(jvmti, &count, &classes));
    if (status != MID_OK)
        return status;
    /* Keeps -Xcheck:jni from warning, on stdout, of the references that the JVM has just made. */
    (*jni)->EnsureLocalCapacity(jni, count);
    for (jint i = 0; i < count; i++) {
        jint class_status = 0;
        (*jvmti)->GetClassStatus(jvmti, classes[i], &class_status);
        if (class_status & JVMTI_CLASS_STATUS_PREPARED)
            midp_jvmti_register_class(binding, jni, classes[i]);
        (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    deallocate(binding, classes);
    /* Pairs with needs_tag(), so that the scan never meets a class registered without a tag. */
    atomic_store_explicit(&binding->scanned, true, memory_order_release);
    return MID_OK;
}

static mid_status follow_redefinitions(mid_jvmti *binding, JNIEnv *jni)
{
    mid_status status = enable(binding->jvmti, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
    return status == MID_OK ? midp_jvmti_look_back(binding, jni) : status;
}

/* Events first and the scan last: a class may then be met twice, but is never missed. */
static mid_status follow_classes(mid_jvmti *binding, JNIEnv *jni)
{
    mid_status status = enable(binding->jvmti, JVMTI_EVENT_OBJECT_FREE);
    if (status == MID_OK && binding->flags & MID_JVMTI_LINES)
        status = follow_redefinitions(binding, jni);
    if (status != MID_OK || binding->flags & MID_JVMTI_LAZY)
        return status;
    status = enable(binding->jvmti, JVMTI_EVENT_CLASS_PREPARE);
    return status == MID_OK ? register_prepared_classes(binding, jni) : status;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)thread;
    mid_jvmti *binding = enter_binding_of(jvmti);
    if (!binding)
        return;
    if (follow_classes(binding, jni) != MID_OK)
        count_one(&binding->failures);
    users_leave(&binding->users);
}

mid_status midp_jvmti_listen(mid_jvmti *binding, JNIEnv *jni)
{
    jvmtiEnv *jvmti = binding->jvmti;
    const bool lines = binding->flags & MID_JVMTI_LINES;
    const jvmtiCapabilities capabilities = {
        .can_tag_objects = 1,
        .can_generate_object_free_events = 1,
        .can_get_source_file_name = 1,
        .can_get_line_numbers = lines,
        .can_retransform_classes = lines, /* or a retransformation would send no event */
    };
    const jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .ClassPrepare = on_class_prepare,
        .ClassFileLoadHook = on_class_file,
        .ObjectFree = on_object_free,
    };
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    if (!error)
        error = (*jvmti)->SetEnvironmentLocalStorage(jvmti, binding);
    if (!error)
        error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    if (error)
        return status_of(error);
    return jni ? follow_classes(binding, jni) : enable(jvmti, JVMTI_EVENT_VM_INIT);
}

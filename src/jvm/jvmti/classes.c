/* Copies the names of classes and loaders from the JVM into the registry. */
#include "jvm/jvmti/binding.h"

#include <string.h>

/* Turns "Ljava/lang/Thread;" into "java/lang/Thread", in place. */
static const char *name_in_signature(char *signature)
{
    size_t length = strlen(signature) - 2;
    /* Before JDK 15, the suffix of an anonymous class can take its name past the limit. */
    signature[1 + (length < MID_MAX_NAME_BYTES ? length : MID_MAX_NAME_BYTES)] = '\0';
    return signature + 1;
}

static mid_status copy_names(const mid_jvmti *binding, jclass klass, struct subject *subject)
{
    if (binding->flags & MID_JVMTI_NO_SYMBOLS)
        return MID_OK;
    jvmtiEnv *jvmti = binding->jvmti;
    char *signature, *source_file;
    jvmtiError error = (*jvmti)->GetClassSignature(jvmti, klass, &signature, NULL);
    if (error)
        return status_of(error);
    subject->def.name = name_in_signature(signature);
    if (!subject->is_loader && !(*jvmti)->GetSourceFileName(jvmti, klass, &source_file))
        subject->def.source_file = source_file;
    return MID_OK;
}

static void free_names(const mid_jvmti *binding, const struct subject *subject)
{
    deallocate(binding, subject->def.source_file);
    if (subject->def.name)
        deallocate(binding, subject->def.name - 1);
}

static mid_status register_loader(mid_jvmti *binding, JNIEnv *jni, jobject object,
                                  struct record **record)
{
    struct subject subject = {.object = object, .is_loader = true};
    jclass loader_class = (*jni)->GetObjectClass(jni, object);
    mid_status status = copy_names(binding, loader_class, &subject);
    (*jni)->DeleteLocalRef(jni, loader_class);
    if (status == MID_OK)
        status = midp_jvmti_register_once(binding, jni, &subject, record);
    free_names(binding, &subject);
    return status;
}

static mid_status find_loader_of(mid_jvmti *binding, JNIEnv *jni, jclass klass, mid_loader *loader)
{
    jobject object;
    jvmtiError error = (*binding->jvmti)->GetClassLoader(binding->jvmti, klass, &object);
    *loader = binding->bootstrap_loader;
    if (error || !object)
        return status_of(error);

    struct record *record;
    mid_status status = midp_jvmti_get_record(binding, object, &record);
    if (status == MID_OK && !record)
        status = register_loader(binding, jni, object, &record);
    if (status == MID_OK)
        *loader = record->value;
    (*jni)->DeleteLocalRef(jni, object);
    return status;
}

static mid_status describe_class(mid_jvmti *binding, JNIEnv *jni, struct subject *subject)
{
    subject->def.size = sizeof subject->def;
    mid_status status = find_loader_of(binding, jni, subject->object, &subject->def.loader);
    return status == MID_OK ? copy_names(binding, subject->object, subject) : status;
}

/*
 * Tags slow a start-up down, and a class that can never unload needs none once the scan is over. If
 * the scan met it just before its event, the IDs that this replaces have never run.
 */
static bool needs_tag(mid_jvmti *binding, const struct subject *subject)
{
    return subject->def.loader != binding->bootstrap_loader || !subject->def.name ||
           may_be_hidden(subject->def.name) ||
           !atomic_load_explicit(&binding->scanned, memory_order_acquire);
}

mid_status midp_jvmti_find_prepared_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                          mid_class *value)
{
    struct subject subject = {.object = klass};
    struct record *record = NULL;
    mid_status status = describe_class(binding, jni, &subject);
    if (status == MID_OK)
        status = needs_tag(binding, &subject)
                     ? midp_jvmti_register_once(binding, jni, &subject, &record)
                     : midp_jvmti_register_untagged(binding, &subject, value);
    if (status == MID_OK && record)
        *value = record->value;
    free_names(binding, &subject);
    return status;
}

mid_status midp_jvmti_find_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                 struct record **record)
{
    mid_status status = midp_jvmti_get_record(binding, klass, record);
    if (status != MID_OK || *record)
        return status;
    struct subject subject = {.object = klass};
    status = describe_class(binding, jni, &subject);
    if (status == MID_OK)
        status = midp_jvmti_register_once(binding, jni, &subject, record);
    free_names(binding, &subject);
    return status;
}

/* Copies the names of classes and loaders from the JVM into the registry. */
#include "binding.h"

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
        status = midp_jvmti_register_once(binding, &subject, record);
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

mid_status midp_jvmti_find_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                 struct record **record)
{
    mid_status status = midp_jvmti_get_record(binding, klass, record);
    if (status != MID_OK || *record)
        return status;
    struct subject subject = {.object = klass, .def.size = sizeof subject.def};
    status = find_loader_of(binding, jni, klass, &subject.def.loader);
    if (status == MID_OK)
        status = copy_names(binding, klass, &subject);
    if (status == MID_OK)
        status = midp_jvmti_register_once(binding, &subject, record);
    free_names(binding, &subject);
    return status;
}

/* Which class or loader of the registry a Java object stands for. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/*
 * A debugger can suspend the holder in a JVM call, and must not stop every other thread's class
 * loading with it. So after a second the others go on without the lock. At worst one object then
 * gets two records, of which one lasts until the binding is disconnected.
 */
static bool lock_tagging(mid_jvmti *binding)
{
    if (pthread_mutex_trylock(&binding->tagging_lock) != 0) {
        if (atomic_load_explicit(&binding->tagger_is_stuck, memory_order_relaxed))
            return false;
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        if (pthread_mutex_timedlock(&binding->tagging_lock, &deadline) != 0) {
            atomic_store_explicit(&binding->tagger_is_stuck, true, memory_order_relaxed);
            return false;
        }
    }
    atomic_store_explicit(&binding->tagger_is_stuck, false, memory_order_relaxed);
    return true;
}

static mid_status get_record(mid_jvmti *binding, jobject object, struct record **record)
{
    jlong tag = 0;
    jvmtiError error = (*binding->jvmti)->GetTag(binding->jvmti, object, &tag);
    *record = (struct record *)(uintptr_t)tag;
    return status_of(error);
}

static void unload_and_free(mid_jvmti *binding, struct record *record)
{
    if (record->is_loader)
        mid_loader_unload(binding->registry, record->value);
    else
        mid_class_unload(binding->registry, record->value);
    count_one(record->is_loader ? &binding->unloaded_loaders : &binding->unloaded_classes);
    free(record);
}

void midp_jvmti_unload(mid_jvmti *binding, struct record *record)
{
    pthread_mutex_lock(&binding->records_lock);
    LIST_REMOVE(record, link);
    pthread_mutex_unlock(&binding->records_lock);
    unload_and_free(binding, record);
}

/* The binding has no users left, so this needs no lock. */
void midp_jvmti_unload_all(mid_jvmti *binding)
{
    struct record *next;
    for (struct record *record = LIST_FIRST(&binding->records); record; record = next) {
        next = LIST_NEXT(record, link);
        unload_and_free(binding, record);
    }
    LIST_INIT(&binding->records);
    mid_loader_unload(binding->registry, binding->bootstrap_loader);
}

/* A loader is described by the name in `def` alone. */
static mid_status add_record(mid_jvmti *binding, jobject object, bool is_loader,
                             const mid_class_def *def, struct record **added)
{
    struct record *record = calloc(1, sizeof *record);
    if (!record)
        return MID_E_NO_MEMORY;
    record->is_loader = is_loader;
    mid_status status = is_loader
                            ? mid_loader_register(binding->registry, def->name, &record->value)
                            : mid_class_register(binding->registry, def, NULL, 0,
                                                 sizeof(mid_method_def), NULL, &record->value);
    if (status != MID_OK) {
        free(record);
        return status;
    }
    count_one(is_loader ? &binding->registered_loaders : &binding->registered_classes);
    pthread_mutex_lock(&binding->records_lock);
    LIST_INSERT_HEAD(&binding->records, record, link);
    pthread_mutex_unlock(&binding->records_lock);

    status = status_of((*binding->jvmti)->SetTag(binding->jvmti, object, (jlong)(uintptr_t)record));
    if (status == MID_OK)
        *added = record;
    else
        midp_jvmti_unload(binding, record);
    return status;
}

/* Turns "Ljava/lang/Thread;" into "java/lang/Thread", in place. */
static const char *name_in_signature(char *signature)
{
    size_t length = strlen(signature) - 2;
    /* Before JDK 15, the suffix of an anonymous class can take its name past the limit. */
    signature[1 + (length < MID_MAX_NAME_BYTES ? length : MID_MAX_NAME_BYTES)] = '\0';
    return signature + 1;
}

/* `klass` gives the names: it is the object itself, or the class of a loader. */
static mid_status add_record_once(mid_jvmti *binding, jobject object, jclass klass,
                                  mid_loader loader, struct record **record)
{
    jvmtiEnv *jvmti = binding->jvmti;
    const bool is_loader = loader == MID_NO_LOADER;
    mid_class_def def = {.size = sizeof def, .loader = loader};
    char *signature = NULL, *source_file = NULL;
    if (!(binding->flags & MID_JVMTI_NO_SYMBOLS)) {
        jvmtiError error = (*jvmti)->GetClassSignature(jvmti, klass, &signature, NULL);
        if (error)
            return status_of(error);
        def.name = name_in_signature(signature);
        if (!is_loader && !(*jvmti)->GetSourceFileName(jvmti, klass, &source_file))
            def.source_file = source_file;
    }

    const bool locked = lock_tagging(binding);
    mid_status status = get_record(binding, object, record);
    if (status == MID_OK && !*record)
        status = add_record(binding, object, is_loader, &def, record);
    if (locked)
        pthread_mutex_unlock(&binding->tagging_lock);

    deallocate(binding, def.source_file);
    deallocate(binding, signature);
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
    mid_status status = get_record(binding, object, &record);
    if (status == MID_OK && !record) {
        jclass loader_class = (*jni)->GetObjectClass(jni, object);
        status = add_record_once(binding, object, loader_class, MID_NO_LOADER, &record);
        (*jni)->DeleteLocalRef(jni, loader_class);
    }
    if (status == MID_OK)
        *loader = record->value;
    (*jni)->DeleteLocalRef(jni, object);
    return status;
}

mid_status midp_jvmti_add_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                struct record **record)
{
    mid_loader loader;
    mid_status status = find_loader_of(binding, jni, klass, &loader);
    return status == MID_OK ? add_record_once(binding, klass, klass, loader, record) : status;
}

mid_status midp_jvmti_find_class(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                 struct record **record)
{
    mid_status status = get_record(binding, klass, record);
    return status == MID_OK && !*record ? midp_jvmti_add_class(binding, jni, klass, record)
                                        : status;
}

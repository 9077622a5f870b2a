/* Which class or loader of the registry a Java object stands for. */
#include "jvm/jvmti/claims.h"

#include "base/cancel.h"

#include <stdlib.h>

mid_status midp_jvmti_get_record(mid_jvmti *binding, jobject object, struct record **record)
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
    cds_list_del(&record->link);
    pthread_mutex_unlock(&binding->records_lock);
    unload_and_free(binding, record);
}

/* The binding has no users left, so this needs no lock. */
void midp_jvmti_unload_all(mid_jvmti *binding)
{
    struct record *record, *next;
    cds_list_for_each_entry_safe (record, next, &binding->records, link)
        unload_and_free(binding, record);
    CDS_INIT_LIST_HEAD(&binding->records);
    mid_loader_unload(binding->registry, binding->bootstrap_loader);
}

mid_status midp_jvmti_register_untagged(mid_jvmti *binding, const struct subject *subject,
                                        uint64_t *value)
{
    mid_status status =
        subject->is_loader
            ? mid_loader_register(binding->registry, subject->def.name, value)
            : mid_class_register(binding->registry, &subject->def, NULL, 0, 0, NULL, value);
    if (status == MID_OK)
        count_one(subject->is_loader ? &binding->registered_loaders : &binding->registered_classes);
    return status;
}

static mid_status add_record(mid_jvmti *binding, const struct subject *subject,
                             struct record **added)
{
    struct record *record = calloc(1, sizeof *record);
    if (!record)
        return MID_E_NO_MEMORY;
    record->is_loader = subject->is_loader;
    mid_status status = midp_jvmti_register_untagged(binding, subject, &record->value);
    if (status != MID_OK) {
        free(record);
        return status;
    }
    pthread_mutex_lock(&binding->records_lock);
    cds_list_add(&record->link, &binding->records);
    pthread_mutex_unlock(&binding->records_lock);
    *added = record;
    return MID_OK;
}

static mid_status tag_with_shared_record(mid_jvmti *binding, const struct subject *subject,
                                         struct claim *claim, struct record **record)
{
    pthread_mutex_lock(&claim->record_lock);
    mid_status status = claim->record ? MID_OK : add_record(binding, subject, &claim->record);
    pthread_mutex_unlock(&claim->record_lock);
    if (status != MID_OK)
        return status;

    jvmtiEnv *jvmti = binding->jvmti;
    status = status_of((*jvmti)->SetTag(jvmti, subject->object, (jlong)(uintptr_t)claim->record));
    if (status == MID_OK) {
        atomic_store_explicit(&claim->tagged, true, memory_order_relaxed);
        *record = claim->record;
    }
    return status;
}

mid_status midp_jvmti_register_once(mid_jvmti *binding, JNIEnv *jni, const struct subject *subject,
                                    struct record **record)
{
    struct claim *claim = midp_jvmti_join_claim(binding, jni, subject->object);
    if (!claim)
        return MID_E_NO_MEMORY;
    /* After joining: an earlier claim's users may have tagged the object and left. */
    mid_status status = midp_jvmti_get_record(binding, subject->object, record);
    if (status == MID_OK && !*record)
        status = tag_with_shared_record(binding, subject, claim, record);
    midp_jvmti_leave_claim(binding, jni, claim);
    return status;
}

mid_status mid_jvmti_loader_of(mid_jvmti *binding, jobject class_loader, mid_loader *loader)
{
    PASS_ON(binding, mid_jvmti_loader_of, binding, class_loader, loader);
    if (!binding || !loader)
        return MID_E_ARGUMENT;
    if (!users_enter(&binding->users))
        return MID_E_DETACHED;
    DEFER_CANCELLATION;
    struct record *record = NULL;
    mid_status status =
        class_loader ? midp_jvmti_get_record(binding, class_loader, &record) : MID_OK;
    if (!class_loader)
        *loader = binding->bootstrap_loader;
    else if (record && record->is_loader)
        *loader = record->value;
    else if (status == MID_OK)
        status = MID_E_INVALID;
    users_leave(&binding->users);
    return status;
}

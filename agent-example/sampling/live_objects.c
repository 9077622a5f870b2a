#include "sampling/live_objects.h"

#include <stdatomic.h>
#include <stdlib.h>

struct live_object {
    struct live_object *next;
    jweak reference;
    mid_kept kept;
};

static void push(struct live_objects *live, struct live_object *object)
{
    /* Pairs with live_objects_sweep(), which must not see half an object. */
    while (!atomic_compare_exchange_weak_explicit(&live->first, &object->next, object,
                                                  memory_order_release, memory_order_relaxed))
        continue;
}

bool live_objects_add(struct live_objects *live, mid_jvm *jvm, JNIEnv *jni, jobject object,
                      mid_kept kept)
{
    struct live_object *added = malloc(sizeof *added);
    jweak reference = added ? (*jni)->NewWeakGlobalRef(jni, object) : NULL;
    if (reference) {
        *added = (struct live_object){NULL, reference, kept};
        push(live, added);
        return true;
    }
    if (added)
        (*jni)->ExceptionClear(jni);
    free(added);
    mid_jvm_drop(jvm, kept);
    return false;
}

void live_objects_sweep(struct live_objects *live, mid_jvm *jvm, JNIEnv *jni, bool all)
{
    struct live_object *object = atomic_exchange_explicit(&live->first, NULL, memory_order_acquire);
    for (struct live_object *next; object; object = next) {
        next = object->next;
        if (all || (*jni)->IsSameObject(jni, object->reference, NULL)) {
            mid_jvm_drop(jvm, object->kept);
            (*jni)->DeleteWeakGlobalRef(jni, object->reference);
            free(object);
        } else {
            push(live, object);
        }
    }
}

/*
 * Each thread lists a claim of its own, then joins the oldest that is for the same object. A claim
 * stays listed while it has users, so it stays the oldest, and every later thread finds it.
 */
#include "jvm/jvmti/claims.h"

#include <stdlib.h>

static struct claim *list_new_claim(mid_jvmti *binding, JNIEnv *jni, jobject object)
{
    struct claim *claim = malloc(sizeof *claim);
    jobject shared = claim ? (*jni)->NewGlobalRef(jni, object) : NULL;
    if (!shared) {
        free(claim);
        return NULL;
    }
    *claim = (struct claim){.object = shared, .users = 1, .record_lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&binding->claims_lock);
    cds_list_add_tail(&claim->link, &binding->claims);
    pthread_mutex_unlock(&binding->claims_lock);
    return claim;
}

/* The claim after `link`, with one more user; NULL if that is `own`. */
static struct claim *use_older_claim(mid_jvmti *binding, const struct cds_list_head *link,
                                     const struct claim *own)
{
    struct claim *older = NULL;
    pthread_mutex_lock(&binding->claims_lock);
    if (link->next != &own->link) {
        older = cds_list_entry(link->next, struct claim, link);
        older->users++;
    }
    pthread_mutex_unlock(&binding->claims_lock);
    return older;
}

struct claim *midp_jvmti_join_claim(mid_jvmti *binding, JNIEnv *jni, jobject object)
{
    struct claim *own = list_new_claim(binding, jni, object);
    if (!own)
        return NULL;
    struct claim *older = use_older_claim(binding, &binding->claims, own);
    while (older && !(*jni)->IsSameObject(jni, older->object, object)) {
        struct claim *next = use_older_claim(binding, &older->link, own);
        midp_jvmti_leave_claim(binding, jni, older);
        older = next;
    }
    if (!older)
        return own;
    midp_jvmti_leave_claim(binding, jni, own);
    return older;
}

void midp_jvmti_leave_claim(mid_jvmti *binding, JNIEnv *jni, struct claim *claim)
{
    pthread_mutex_lock(&binding->claims_lock);
    const bool last = --claim->users == 0;
    if (last)
        cds_list_del(&claim->link);
    pthread_mutex_unlock(&binding->claims_lock);
    if (!last)
        return;

    if (claim->record && !atomic_load_explicit(&claim->tagged, memory_order_relaxed))
        midp_jvmti_unload(binding, claim->record);
    (*jni)->DeleteGlobalRef(jni, claim->object);
    pthread_mutex_destroy(&claim->record_lock);
    free(claim);
}

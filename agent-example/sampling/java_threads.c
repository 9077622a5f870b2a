#include "sampling/java_threads.h"

#include <limits.h>
#include <stdlib.h>

#define MAX_JNI_OFFSET 16384

static int compare_addresses(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)(*(JNIEnv *const *)left);
    const uintptr_t b = (uintptr_t)(*(JNIEnv *const *)right);
    return (a > b) - (a < b);
}

static jfieldID find_eetop(JNIEnv *jni)
{
    jclass thread_class = (*jni)->FindClass(jni, "java/lang/Thread");
    jfieldID field = thread_class ? (*jni)->GetFieldID(jni, thread_class, "eetop", "J") : NULL;
    (*jni)->ExceptionClear(jni);
    return field;
}

/* Learns the key and the JNIEnv's offset from the calling thread, for which both are known. */
static bool learn_layout(jvmtiEnv *jvmti, JNIEnv *jni, jfieldID eetop, struct java_threads *list)
{
    jthread self;
    if (!eetop || (*jvmti)->GetCurrentThread(jvmti, &self) != JVMTI_ERROR_NONE || !self)
        return false;
    const uintptr_t address = (uintptr_t)(*jni)->GetLongField(jni, self, eetop);
    list->jni_offset = (uintptr_t)jni - address;
    if (list->jni_offset > MAX_JNI_OFFSET)
        return false;
    for (list->key = 0; list->key < PTHREAD_KEYS_MAX; list->key++) {
        if ((uintptr_t)pthread_getspecific(list->key) == address)
            return true;
    }
    return false;
}

static bool take_snapshot(jvmtiEnv *jvmti, JNIEnv *jni, struct java_threads *list)
{
    jfieldID eetop = find_eetop(jni);
    jint count;
    jthread *threads;
    if (!learn_layout(jvmti, jni, eetop, list) ||
        (*jvmti)->GetAllThreads(jvmti, &count, &threads) != JVMTI_ERROR_NONE)
        return false;
    (*jni)->EnsureLocalCapacity(jni, count);
    list->threads = calloc((size_t)count, sizeof *list->threads);
    for (jint i = 0; list->threads && i < count; i++) {
        struct java_thread *thread = &list->threads[list->count];
        const uintptr_t address = (uintptr_t)(*jni)->GetLongField(jni, threads[i], eetop);
        thread->jni = (JNIEnv *)(address + list->jni_offset);
        jvm_thread_name(jvmti, jni, threads[i], thread->name);
        list->count += address != 0; /* or it has ended since */
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    if (list->threads)
        qsort(list->threads, list->count, sizeof *list->threads, compare_addresses);
    return list->threads != NULL;
}

bool java_threads_list(jvmtiEnv *jvmti, JNIEnv *jni, struct java_threads *list)
{
    *list = (struct java_threads){.count = 0};
    if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK)
        return false;
    const bool listed = take_snapshot(jvmti, jni, list);
    (*jni)->PopLocalFrame(jni, NULL);
    return listed;
}

const struct java_thread *java_threads_find(const struct java_threads *list, JNIEnv *jni)
{
    return list->count
               ? bsearch(&jni, list->threads, list->count, sizeof *list->threads, compare_addresses)
               : NULL;
}

const struct java_thread *java_threads_current(const struct java_threads *list)
{
    const uintptr_t address = list->count ? (uintptr_t)pthread_getspecific(list->key) : 0;
    return java_threads_find(list, (JNIEnv *)(address + list->jni_offset));
}

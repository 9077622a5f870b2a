#include "running_threads.h"

#include "jvm.h"
#include "message.h"
#include "timers.h"

#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TASK_DIRECTORY "/proc/self/task/"
#define MAX_JNI_OFFSET 16384

/* Written before the timers that lead here are published. */
static pthread_key_t thread_key;
static struct running_thread *snapshot; /* sorted by address */
static size_t snapshot_count;

static int compare_addresses(const void *left, const void *right)
{
    const uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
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
static bool learn_layout(jvmtiEnv *jvmti, JNIEnv *jni, jfieldID eetop, uintptr_t *jni_offset)
{
    jthread self;
    if (!eetop || (*jvmti)->GetCurrentThread(jvmti, &self) != JVMTI_ERROR_NONE)
        return false;
    const uintptr_t address = (uintptr_t)(*jni)->GetLongField(jni, self, eetop);
    *jni_offset = (uintptr_t)jni - address;
    if (*jni_offset > MAX_JNI_OFFSET)
        return false;
    for (thread_key = 0; thread_key < PTHREAD_KEYS_MAX; thread_key++) {
        if ((uintptr_t)pthread_getspecific(thread_key) == address)
            return true;
    }
    return false;
}

static bool take_snapshot(jvmtiEnv *jvmti, JNIEnv *jni)
{
    jfieldID eetop = find_eetop(jni);
    uintptr_t jni_offset;
    jint count;
    jthread *threads;
    if (!learn_layout(jvmti, jni, eetop, &jni_offset) ||
        (*jvmti)->GetAllThreads(jvmti, &count, &threads) != JVMTI_ERROR_NONE)
        return false;
    (*jni)->EnsureLocalCapacity(jni, count);
    snapshot = calloc((size_t)count, sizeof *snapshot);
    for (jint i = 0; snapshot && i < count; i++) {
        struct running_thread *thread = &snapshot[snapshot_count];
        thread->address = (uintptr_t)(*jni)->GetLongField(jni, threads[i], eetop);
        thread->jni = (JNIEnv *)(thread->address + jni_offset);
        jvm_thread_name(jvmti, jni, threads[i], thread->name);
        snapshot_count += thread->address != 0; /* or it has ended since */
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    if (snapshot)
        qsort(snapshot, snapshot_count, sizeof *snapshot, compare_addresses);
    return snapshot != NULL;
}

void running_threads_adopt(jvmtiEnv *jvmti, JNIEnv *jni)
{
    /* Listed first, so that none is a newer thread that has the address of one in the snapshot. */
    glob_t tasks;
    bool ok = glob(TASK_DIRECTORY "*", GLOB_NOSORT, NULL, &tasks) == 0 &&
              (*jni)->PushLocalFrame(jni, 16) == JNI_OK;
    if (ok) {
        ok = take_snapshot(jvmti, jni);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    for (size_t i = 0; ok && i < tasks.gl_pathc; i++)
        timers_add_running_thread(atoi(tasks.gl_pathv[i] + strlen(TASK_DIRECTORY)));
    globfree(&tasks);
    if (!ok)
        say("cannot find the threads that already run; only new ones are sampled");
}

/* Looked up at every tick, since a native thread can leave the JVM and live on. */
const struct running_thread *running_threads_current(void)
{
    const uintptr_t address = (uintptr_t)pthread_getspecific(thread_key);
    return bsearch(&address, snapshot, snapshot_count, sizeof *snapshot, compare_addresses);
}

void running_threads_forget(void)
{
    free(snapshot);
    snapshot = NULL;
    snapshot_count = 0;
}

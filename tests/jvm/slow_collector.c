/* An agent that makes the first pause of the collector last over a second. */
#include <jvmti.h>

#include <stdbool.h>
#include <unistd.h>

static void JNICALL on_pause(jvmtiEnv *jvmti)
{
    (void)jvmti;
    static bool has_paused;
    if (!has_paused)
        usleep(1200 * 1000);
    has_paused = true;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    const jvmtiCapabilities capabilities = {.can_generate_garbage_collection_events = 1};
    const jvmtiEventCallbacks callbacks = {.GarbageCollectionStart = on_pause};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
}

#include "jvm/profiler/debug_info.h"

/* An event without a callback counts as disabled. */
static void JNICALL on_compiled_method(jvmtiEnv *jvmti, jmethodID method, jint size,
                                       const void *code, jint map_length,
                                       const jvmtiAddrLocationMap *map, const void *details)
{
    (void)jvmti, (void)method, (void)size, (void)code, (void)map_length, (void)map, (void)details;
}

static jvmtiError set_event(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
    return (*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
}

jvmtiError midp_debug_info_request(jvmtiEnv *jvmti, jvmtiEventCallbacks others)
{
    const jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
    others.CompiledMethodLoad = on_compiled_method;
    jvmtiError error = (*jvmti)->SetEventCallbacks(jvmti, &others, sizeof others);
    if (!error)
        error = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    return error ? error : set_event(jvmti, JVMTI_ENABLE);
}

void midp_debug_info_end_request(jvmtiEnv *jvmti)
{
    set_event(jvmti, JVMTI_DISABLE);
}

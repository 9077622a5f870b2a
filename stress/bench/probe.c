#include "probe.h"

#include <stdio.h>

struct probe probe;

static void JNICALL ignore_class_load(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass klass)
{
    (void)env, (void)jni, (void)thread, (void)klass;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    mid_jvmti *binding;
    check(mid_registry_create(NULL, &probe.registry));
    check(mid_agent_attach(probe.registry, &(mid_agent_options){.size = sizeof(mid_agent_options)},
                           &probe.agent));
    check(mid_jvmti_connect(vm, probe.registry, NULL, &binding));
    /* AsyncGetCallTrace refuses to walk unless this event is on. */
    jvmtiEventCallbacks callbacks = {.ClassLoad = ignore_class_load};
    return (*vm)->GetEnv(vm, (void **)&probe.jvmti, JVMTI_VERSION_1_2) ||
           (*probe.jvmti)->SetEventCallbacks(probe.jvmti, &callbacks, sizeof callbacks) ||
           (*probe.jvmti)
               ->SetEventNotificationMode(probe.jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL);
}

void probe_print(const char *name, struct comparison comparison, const char *first,
                 const char *second)
{
    printf("result %s=%g\nresult %s=%g\nresult %s=%g\n", name, comparison.ratio, first,
           comparison.first, second, comparison.second);
    fflush(stdout);
}

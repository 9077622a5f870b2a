/* The JVM's side of census.py: connects, and at the JVM's death writes the record to a file. */
#include "record.h"

#include <stdlib.h>

static FILE *file;
static mid_samples *samples;

void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "census: cannot %s\n", what);
    _Exit(EXIT_FAILURE);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size)
{
    (void)jvmti;
    write_code(file, "stub", name, address, size);
}

static void JNICALL on_compiled(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address,
                                jint map_size, const jvmtiAddrLocationMap *map, const void *info)
{
    (void)map_size, (void)map, (void)info;
    char *name;
    if ((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) != JVMTI_ERROR_NONE)
        return;
    write_code(file, "compiled", name, address, size);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    JavaVM *vm;
    mid_registry *registry;
    mid_hotspot *binding;
    const char *reason = NULL;
    (*jni)->GetJavaVM(jni, &vm);
    if (mid_hotspot_share(vm, NULL, &registry, &binding, &reason) != MID_OK)
        fprintf(stderr, "census: %s\n", reason);
    require(!reason, "connect");
    const mid_samples_options options = {.size = sizeof options,
                                         .byte_limit = MID_MAX_SAMPLES_BYTES};
    require(mid_samples_create(registry, &options, &samples) == MID_OK, "make the table");
    start_sampling(registry, binding, samples);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    /* The events for the newest code may still be waiting. */
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                       NULL);
    write_record(jvmti, jni, samples, file);
    require(fflush(file) == 0, "write the record");
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvmtiEnv *jvmti;
    require((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) == JNI_OK, "get a jvmtiEnv");
    require((file = fopen(options, "we")), "open the record");
    const jvmtiCapabilities capabilities = {.can_get_bytecodes = 1,
                                            .can_get_constant_pool = 1,
                                            .can_generate_compiled_method_load_events = 1};
    const jvmtiEventCallbacks callbacks = {.VMInit = on_init,
                                           .VMDeath = on_death,
                                           .DynamicCodeGenerated = on_stub,
                                           .CompiledMethodLoad = on_compiled};
    const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH,
                                 JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
                                 JVMTI_EVENT_COMPILED_METHOD_LOAD};
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    if (!error)
        error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; i < sizeof events / sizeof *events && !error; i++)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return error ? JNI_ERR : JNI_OK;
}

/* Learning what stays the same for the life of the JVM. */
#include "jvm/hotspot/binding.h"

#include <dlfcn.h>

static const char *read_layout(jvmtiEnv *jvmti, struct layout *layout)
{
    void *library = open_jvm_library((void *)(*jvmti)->GetPhase);
    struct vm_tables tables;
    const char *complaint = library && vm_tables_open(library, &tables)
                                ? midp_layout_read(&tables, jdk_version(jvmti), layout)
                                : "the JVM does not export HotSpot's tables";
    if (library)
        dlclose(library);
    return complaint;
}

static bool find_threads(JNIEnv *jni, struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    if (!find_thread_key(jni, &jvm->threads))
        return false;
    /* What is under the key must have the stack that this call runs on. */
    const uintptr_t thread = (uintptr_t)jni - jvm->threads.jni_offset;
    return peek(thread + layout->thread.stack_base) - (uintptr_t)&thread <
           peek(thread + layout->thread.stack_size);
}

static uintptr_t first_library(void)
{
    void *program = dlopen(NULL, RTLD_LAZY), *map = NULL;
    if (program) {
        dlinfo(program, RTLD_DI_LINKMAP, (void *)&map);
        dlclose(program);
    }
    return (uintptr_t)map;
}

const char *midp_hotspot_survey(jvmtiEnv *jvmti, JNIEnv *jni, struct jvm *jvm)
{
    const char *complaint = read_layout(jvmti, &jvm->layout);
    if (complaint)
        return complaint;
    jvm->libraries = first_library();
    return find_threads(jni, jvm) ? NULL
                                  : "the JVM's threads cannot be found from a signal handler";
}

/* Learning what stays the same for the life of the JVM. */
#include "jvm/hotspot/binding.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* Widens the range, which starts as one address, to the segment that has it. */
static int find_segment(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct range *found = context;
    for (const ElfW(Phdr) *header = library->dlpi_phdr;
         header < library->dlpi_phdr + library->dlpi_phnum; header++) {
        struct range segment = {library->dlpi_addr + header->p_vaddr, header->p_memsz};
        if (header->p_type == PT_LOAD && range_has(segment, found->start)) {
            *found = segment;
            return 1;
        }
    }
    return 0;
}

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

/* The interpreter is a row of codelets, each with its size and a description. */
static bool find_method_entries(struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    struct range codelet = {.start = layout->interpreter.start};
    bool any_frame = false;
    for (; range_has(layout->interpreter, codelet.start); codelet.start += codelet.size) {
        codelet.size = (uint32_t)peek32(codelet.start + layout->codelet.size);
        const char *description = (const char *)peek(codelet.start + layout->codelet.description);
        if (codelet.size == 0 || jvm->entry_count == MOST_METHOD_ENTRIES)
            return false;
        if (!description || !strstr(description, "method entry point"))
            continue;
        uintptr_t frame_from = midp_find_new_frame(codelet.start, codelet.size);
        jvm->entries[jvm->entry_count++] = (struct method_entry){codelet, frame_from};
        any_frame |= frame_from != 0;
    }
    return any_frame;
}

const char *midp_hotspot_survey(jvmtiEnv *jvmti, JNIEnv *jni, struct jvm *jvm)
{
    const char *complaint = read_layout(jvmti, &jvm->layout);
    if (complaint)
        return complaint;
    jvm->library.start = (uintptr_t)(*jvmti)->GetPhase;
    dl_iterate_phdr(find_segment, &jvm->library);
    if (!find_threads(jni, jvm))
        return "the JVM's threads cannot be found from a signal handler";
    return find_method_entries(jvm) ? NULL : "the JVM's interpreter is of an unknown kind";
}

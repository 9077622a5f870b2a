/* Learning how to read a virtual thread's frames in the heap. */
#include "jvm/hotspot/binding.h"
#include "jvm/hotspot/heap_frames.h"
#include "jvm/hotspot/method.h"
#include "jvm/hotspot/vm_flags.h"

#define CONTINUATION "Ljdk/internal/vm/Continuation;"
#define SIZE_BITS_OF_LAYOUT_HELPER (~UINT32_C(7))

/* FindClass would initialize the class, which reads properties that main() may yet set. */
static jclass find_uninitialized(JNIEnv *jni, const char *name)
{
    jclass type = (*jni)->FindClass(jni, "java/lang/Class");
    jmethodID for_name = type ? (*jni)->GetStaticMethodID(
                                    jni, type, "forName",
                                    "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
                              : NULL;
    jstring text = for_name ? (*jni)->NewStringUTF(jni, name) : NULL;
    jclass found =
        text ? (*jni)->CallStaticObjectMethod(jni, type, for_name, text, JNI_FALSE, NULL) : NULL;
    return (*jni)->ExceptionCheck(jni) ? NULL : found;
}

static uintptr_t offset_of(const struct connection *connection, JNIEnv *jni, jclass type,
                           const char *name)
{
    jobject unsafe = connection->mirrors.unsafe;
    jclass unsafe_class = (*jni)->GetObjectClass(jni, unsafe);
    jmethodID method = (*jni)->GetMethodID(jni, unsafe_class, "objectFieldOffset",
                                           "(Ljava/lang/Class;Ljava/lang/String;)J");
    jstring text = method ? (*jni)->NewStringUTF(jni, name) : NULL;
    const jlong offset = text ? (*jni)->CallLongMethod(jni, unsafe, method, type, text) : 0;
    const bool has_failed = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, unsafe_class);
    (*jni)->DeleteLocalRef(jni, text);
    return has_failed ? NO_FIELD : (uintptr_t)offset;
}

static bool read_classes(struct connection *connection, JNIEnv *jni)
{
    const struct layout *layout = &connection->jvm.layout;
    struct continuations *known = &connection->jvm.continuations;
    jclass thread = (*jni)->FindClass(jni, "java/lang/Thread");
    jclass continuation = thread ? find_uninitialized(jni, "jdk.internal.vm.Continuation") : NULL;
    jclass chunk = continuation ? find_uninitialized(jni, "jdk.internal.vm.StackChunk") : NULL;
    if (!chunk)
        return false;
    const struct {
        uintptr_t *offset;
        jclass type;
        const char *name;
    } fields[] = {
        {&known->thread.continuation, thread, "cont"},
        {&known->continuation.tail, continuation, "tail"},
        {&known->continuation.parent, continuation, "parent"},
        {&known->chunk.parent, chunk, "parent"},
        {&known->chunk.size, chunk, "size"},
        {&known->chunk.sp, chunk, "sp"},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        if ((*fields[i].offset = offset_of(connection, jni, fields[i].type, fields[i].name)) ==
            NO_FIELD)
            return false;
    }
    /* The first releases of JDK 21 and 22 have `argsize` in place of `bottom`. */
    known->chunk.bottom = offset_of(connection, jni, chunk, "bottom");
    if (known->chunk.bottom == NO_FIELD)
        known->chunk.argument_size = offset_of(connection, jni, chunk, "argsize");
    known->chunk.frames =
        (uint32_t)peek32(midp_klass_of(connection, jni, chunk) + layout->klass.instance_size) &
        SIZE_BITS_OF_LAYOUT_HELPER;

    const uintptr_t klass = midp_klass_of(connection, jni, continuation);
    known->enter_special = midp_find_method(layout, klass, "enterSpecial", "(" CONTINUATION "ZZ)V");
    known->enter = midp_find_method(layout, klass, "enter", "(" CONTINUATION "Z)V");
    known->do_yield = midp_find_method(layout, klass, "doYield", "()I");
    return known->chunk.argument_size != NO_FIELD && known->enter_special && known->enter &&
           known->do_yield;
}

/* The stubs that thaw have a blob to themselves. The return barrier is known by its first
 * instruction. */
static bool find_return_barrier(struct connection *connection)
{
    const struct layout *layout = &connection->jvm.layout;
    struct continuations *known = &connection->jvm.continuations;
    const uintptr_t barrier = midp_find_stub_by_start(&connection->stubs, is_return_barrier);
    if (!barrier)
        return false;
    known->stubs = extent_of(layout, midp_find_blob(layout, barrier));
    known->entry_field = midp_entry_field_loaded_at(barrier);
    return true;
}

const char *midp_hotspot_survey_heap(struct connection *connection, JNIEnv *jni)
{
    struct jvm *jvm = &connection->jvm;
    if (!jvm->layout.has_virtual_threads || !midp_vm_flag_is_on(&jvm->layout, "VMContinuations"))
        return NULL;
    if (!midp_references_open(&jvm->layout, &jvm->continuations.references))
        return "the garbage collector's tables are of an unknown kind";
    const bool is_known = read_classes(connection, jni) && find_return_barrier(connection);
    (*jni)->ExceptionClear(jni);
    return is_known ? NULL : "the JVM's continuations are of an unknown kind";
}

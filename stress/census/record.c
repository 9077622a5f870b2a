/* Writes the samples, their stacks and frames, and from JVMTI the code at each frame's location. */
#include "record.h"

#include <ctype.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct loaded_class {
    jclass mirror;
    char *signature;
    bool is_pool_written;
};

struct writer {
    jvmtiEnv *jvmti;
    FILE *file;
    struct loaded_class *classes;
    jint class_count;
    uintptr_t frame_count;
};

static void end_line_with(FILE *file, const unsigned char *bytes, jint count)
{
    for (jint i = 0; i < count; i++)
        fprintf(file, "%02x", bytes[i]);
    fputc('\n', file);
}

void write_code(FILE *file, const char *sort, const char *name, const void *address, jint size)
{
    flockfile(file);
    fprintf(file, "%s\t%p\t%s\t", sort, address, name);
    end_line_with(file, address, size);
    funlockfile(file);
}

static struct loaded_class *find_class(const struct writer *writer, const char *name)
{
    /* JDK 8 crashes when it is asked for the pool of an anonymous class, which ends in a number. */
    const char *slash = strrchr(name, '/');
    if (slash && isdigit((unsigned char)slash[1]))
        return NULL;
    const size_t length = strlen(name);
    for (jint i = 0; i < writer->class_count; i++) {
        const char *signature = writer->classes[i].signature;
        if (strncmp(signature + 1, name, length) == 0 && signature[length + 1] == ';')
            return &writer->classes[i];
    }
    return NULL;
}

static void write_pool(const struct writer *writer, struct loaded_class *type, const char *name)
{
    jint count, size;
    unsigned char *bytes;
    if (type->is_pool_written ||
        (*writer->jvmti)->GetConstantPool(writer->jvmti, type->mirror, &count, &size, &bytes))
        return;
    fprintf(writer->file, "pool\t%s\t", name);
    end_line_with(writer->file, bytes, size);
    type->is_pool_written = true;
}

/* The JVM is about to end, so here and elsewhere what JVMTI allocates is not freed. */
static jmethodID find_method(jvmtiEnv *jvmti, jclass mirror, const mid_method_info *wanted)
{
    jint count = 0;
    jmethodID *methods;
    (*jvmti)->GetClassMethods(jvmti, mirror, &count, &methods);
    for (jint i = 0; i < count; i++) {
        char *name, *signature;
        if (!(*jvmti)->GetMethodName(jvmti, methods[i], &name, &signature, NULL) &&
            strcmp(name, wanted->name) == 0 && strcmp(signature, wanted->signature) == 0)
            return methods[i];
    }
    return NULL;
}

static void write_frame(struct writer *writer, mid_sampled_frame *frame)
{
    const mid_method_info *info = frame->method;
    struct loaded_class *type = frame->location >= 0 ? find_class(writer, info->class_name) : NULL;
    jmethodID method = type ? find_method(writer->jvmti, type->mirror, info) : NULL;
    jint size = 0;
    unsigned char *code = NULL;
    if (method && !(*writer->jvmti)->GetBytecodes(writer->jvmti, method, &size, &code))
        write_pool(writer, type, info->class_name);
    frame->note = ++writer->frame_count;
    fprintf(writer->file, "frame\t%" PRIuPTR "\t%s\t%s\t%d\t", frame->note, info->class_name,
            info->name, frame->location);
    /* Enough for a call's opcode and its index into the pool. */
    const jint left = size - frame->location;
    end_line_with(writer->file, code ? code + frame->location : NULL,
                  !code      ? 0
                  : left < 3 ? left
                             : 3);
}

static void write_stack(struct writer *writer, const mid_sampled_stack *stack)
{
    const struct stack_label *label = stack->label;
    for (size_t i = 0; i < stack->depth; i++) {
        if (!stack->frames[i]->note)
            write_frame(writer, stack->frames[i]);
    }
    fprintf(writer->file, "stack\t%" PRIu64 "\t%" PRIu64, label->hash, label->carrier_count);
    for (size_t i = 0; i < stack->depth; i++)
        fprintf(writer->file, "\t%" PRIuPTR " %u", stack->frames[i]->note, label->kinds[i]);
    fputc('\n', writer->file);
}

static void write_sample(const struct writer *writer, const mid_sampled_stack *stack)
{
    const struct sample_label *label = stack->label;
    Dl_info library;
    if (!dladdr((const void *)label->pc, &library))
        library = (Dl_info){.dli_fname = ""};
    fprintf(writer->file,
            "sample\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
            "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%" PRIuPTR "\n",
            label->workload, label->is_step, label->pc, label->outcome, label->hash,
            label->previous_pc, label->previous_hash, stack->count, basename(library.dli_fname),
            (uintptr_t)library.dli_fbase);
}

static bool write_entry(void *context, const mid_sampled_stack *stack)
{
    struct writer *writer = context;
    require(stack->loss == MID_OK, "keep all samples");
    flockfile(writer->file); /* the compilers' events write lines too */
    if (stack->kind == ENTRY_STACK)
        write_stack(writer, stack);
    else
        write_sample(writer, stack);
    funlockfile(writer->file);
    return true;
}

void write_record(jvmtiEnv *jvmti, JNIEnv *jni, mid_samples *samples, FILE *file)
{
    struct writer writer = {.jvmti = jvmti, .file = file};
    jclass *mirrors;
    require(!(*jvmti)->GetLoadedClasses(jvmti, &writer.class_count, &mirrors), "list the classes");
    (*jni)->EnsureLocalCapacity(jni, writer.class_count);
    writer.classes = calloc((size_t)writer.class_count, sizeof *writer.classes);
    require(writer.classes, "list the classes");
    for (jint i = 0; i < writer.class_count; i++) {
        writer.classes[i].mirror = mirrors[i];
        require(!(*jvmti)->GetClassSignature(jvmti, mirrors[i], &writer.classes[i].signature, NULL),
                "name a class");
    }
    require(mid_samples_flush(samples, write_entry, &writer) == MID_OK, "flush");
    free(writer.classes);
}

/* Copies methods' names and line tables from the JVM into the registry. */
#include "jvm/jvmti/binding.h"

#include <stdlib.h>

/* False if memory was lacking. A method that has no table, such as a native one, is no failure. */
static bool describe_lines(const mid_jvmti *binding, mid_method_def *def)
{
    jvmtiEnv *jvmti = binding->jvmti;
    jint count;
    jvmtiLineNumberEntry *entries;
    const jvmtiError error =
        (*jvmti)->GetLineNumberTable(jvmti, (jmethodID)def->handle, &count, &entries);
    if (error)
        return error != JVMTI_ERROR_OUT_OF_MEMORY;
    mid_line *lines = count ? malloc((size_t)count * sizeof *lines) : NULL;
    if (lines) {
        for (jint i = 0; i < count; i++) {
            lines[i].location = (uint32_t)entries[i].start_location;
            lines[i].line = (uint32_t)entries[i].line_number;
        }
        def->lines = lines;
        def->line_count = (uint32_t)count;
    }
    deallocate(binding, entries);
    return lines || count == 0;
}

static mid_status describe(const mid_jvmti *binding, jmethodID method, mid_method_def *def)
{
    jvmtiEnv *jvmti = binding->jvmti;
    def->handle = (mid_handle)method;
    if (binding->flags & MID_JVMTI_NO_SYMBOLS)
        return MID_OK;

    char *name = NULL, *signature = NULL;
    jint modifiers = 0;
    jvmtiError error = (*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL);
    if (!error)
        error = (*jvmti)->GetMethodModifiers(jvmti, method, &modifiers);
    def->name = name;
    def->signature = signature;
    def->modifiers = (uint16_t)modifiers;
    return status_of(error);
}

static mid_status add_absent(mid_jvmti *binding, mid_class klass, const mid_method_def *defs,
                             size_t count)
{
    return mid_class_add_absent_methods(binding->registry, klass, defs, count, sizeof *defs, NULL);
}

static mid_status add_with_lines(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                 struct record *record, mid_method_def *defs, size_t count)
{
    bool complete = true;
    for (size_t i = 0; i < count; i++)
        complete &= describe_lines(binding, &defs[i]);
    /* After the tables, or they could be those of a change that came in between. */
    const bool changed = midp_jvmti_may_have_changed(binding, jni, klass);

    /* Under the lock, or tables read before a redefinition could be added after its drop. */
    pthread_mutex_lock(&binding->lines_lock);
    if (changed || record->redefined) {
        complete = false;
        for (size_t i = 0; i < count; i++)
            defs[i].line_count = 0;
    }
    if (!complete)
        count_without_lines(binding, record);
    mid_status status = add_absent(binding, record->value, defs, count);
    pthread_mutex_unlock(&binding->lines_lock);
    return status;
}

static mid_status add_to_class(mid_jvmti *binding, JNIEnv *jni, jclass klass, mid_method_def *defs,
                               size_t count, bool whole_class)
{
    const bool lines = binding->flags & MID_JVMTI_LINES;
    if (whole_class && !lines) {
        mid_class value;
        mid_status status = midp_jvmti_find_prepared_class(binding, jni, klass, &value);
        return status == MID_OK ? add_absent(binding, value, defs, count) : status;
    }
    struct record *record;
    mid_status status = midp_jvmti_find_class(binding, jni, klass, &record);
    if (status != MID_OK)
        return status;
    return lines ? add_with_lines(binding, jni, klass, record, defs, count)
                 : add_absent(binding, record->value, defs, count);
}

static mid_status register_methods(mid_jvmti *binding, JNIEnv *jni, jclass klass,
                                   const jmethodID *methods, size_t count, bool whole_class)
{
    mid_method_def *defs = count ? calloc(count, sizeof *defs) : NULL;
    if (count && !defs)
        return MID_E_NO_MEMORY;
    mid_status status = MID_OK;
    for (size_t i = 0; i < count && status == MID_OK; i++)
        status = describe(binding, methods[i], &defs[i]);

    if (status == MID_OK)
        status = add_to_class(binding, jni, klass, defs, count, whole_class);

    for (size_t i = 0; i < count; i++) {
        deallocate(binding, defs[i].name);
        deallocate(binding, defs[i].signature);
        free((void *)defs[i].lines);
    }
    free(defs);
    return status;
}

void midp_jvmti_register_class(mid_jvmti *binding, JNIEnv *jni, jclass klass)
{
    jint count = 0;
    jmethodID *methods = NULL;
    if ((*binding->jvmti)->GetClassMethods(binding->jvmti, klass, &count, &methods) ||
        register_methods(binding, jni, klass, methods, (size_t)count, true) != MID_OK)
        count_one(&binding->failures);
    deallocate(binding, methods);
}

void midp_jvmti_register_method(mid_jvmti *binding, JNIEnv *jni, jmethodID method)
{
    jclass klass = NULL;
    if ((*binding->jvmti)->GetMethodDeclaringClass(binding->jvmti, method, &klass) ||
        register_methods(binding, jni, klass, &method, 1, false) != MID_OK)
        count_one(&binding->failures);
    (*jni)->DeleteLocalRef(jni, klass);
}

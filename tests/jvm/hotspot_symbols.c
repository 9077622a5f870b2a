/* A method's symbols as one text: by its ID, and by JVMTI. */
#include "hotspot_probe.h"

#include <stdio.h>
#include <string.h>

static mid_method_info resolve(jlong id)
{
    mid_section section;
    mid_method_info info;
    begin_section(&section);
    mid_resolve(&section, (mid_id)id, &info, sizeof info);
    mid_read_end(&section);
    return info; /* the agent has no unload callback, so the strings stay */
}

static jstring text_of(JNIEnv *jni, const mid_method_info *info)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%s %s %s %u %s %s", info->class_name, info->name, info->signature,
            info->modifiers, info->source_file, info->loader_name);
    for (size_t i = 0; i < info->line_count; i++)
        fprintf(out, " %u:%u", info->lines[i].location, info->lines[i].line);
    fclose(out);
    jstring string = (*jni)->NewStringUTF(jni, text);
    free(text);
    return string;
}

NATIVE(jstring, describe, jlong id)
{
    const mid_method_info info = resolve(id);
    return text_of(jni, &info);
}

NATIVE(jint, stateOf, jlong id)
{
    return resolve(id).state;
}

NATIVE(jlong, loaderOf, jlong id)
{
    return (jlong)resolve(id).loader;
}

NATIVE(jlong, loaderOfObject, jobject object)
{
    mid_loader loader;
    const mid_status status = mid_hotspot_loader_of(binding, object, &loader);
    return status == MID_OK ? (jlong)loader : (jlong)status;
}

NATIVE(jlong, handleOf, jlong id)
{
    return (jlong)resolve(id).handle;
}

/* What JVMTI allocates in this file is left to the end of the process. */
static const char *name_of(jclass mirror)
{
    char *signature;
    require(!(*host)->GetClassSignature(host, mirror, &signature, NULL));
    signature[strlen(signature) - 1] = '\0';
    return signature + 1;
}

NATIVE(jstring, describeByJvmti, jlong word)
{
    jmethodID method = (jmethodID)word;
    jclass mirror;
    jobject loader;
    char *name, *signature, *source_file;
    jint modifiers, line_count;
    jvmtiLineNumberEntry *entries;
    require(!(*host)->GetMethodDeclaringClass(host, method, &mirror) &&
            !(*host)->GetClassLoader(host, mirror, &loader) &&
            !(*host)->GetMethodName(host, method, &name, &signature, NULL) &&
            !(*host)->GetMethodModifiers(host, method, &modifiers));
    if ((*host)->GetSourceFileName(host, mirror, &source_file))
        source_file = "";
    if ((*host)->GetLineNumberTable(host, method, &line_count, &entries))
        line_count = 0;
    mid_line *lines = calloc((size_t)line_count + 1, sizeof *lines);
    require(lines);
    for (jint i = 0; i < line_count; i++)
        lines[i] =
            (mid_line){(uint32_t)entries[i].start_location, (uint32_t)entries[i].line_number};
    const mid_method_info info = {
        .modifiers = (uint32_t)modifiers,
        .name = name,
        .signature = signature,
        .class_name = name_of(mirror),
        .source_file = source_file,
        .loader_name = loader ? name_of((*jni)->GetObjectClass(jni, loader)) : "bootstrap",
        .lines = lines,
        .line_count = (size_t)line_count,
    };
    jstring text = text_of(jni, &info);
    free(lines);
    return text;
}

NATIVE(jobjectArray, loadedClasses)
{
    jint count;
    jclass *mirrors;
    require(!(*host)->GetLoadedClasses(host, &count, &mirrors));
    jobjectArray array =
        (*jni)->NewObjectArray(jni, count, (*jni)->GetObjectClass(jni, probe), NULL);
    for (jint i = 0; i < count; i++)
        (*jni)->SetObjectArrayElement(jni, array, i, mirrors[i]);
    return array;
}

NATIVE(jlongArray, methodsOf, jclass mirror)
{
    jint count;
    jmethodID *methods;
    if ((*host)->GetClassMethods(host, mirror, &count, &methods))
        return (*jni)->NewLongArray(jni, 0);
    jlongArray array = (*jni)->NewLongArray(jni, count);
    (*jni)->SetLongArrayRegion(jni, array, 0, count, (const jlong *)methods);
    return array;
}

NATIVE(jlong, methodBehind, jlong method)
{
    return *(const jlong *)method;
}

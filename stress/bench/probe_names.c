/* From an ID to its names, beside JVMTI's calls. */
#include "probe.h"

#include <stdlib.h>

#define DRAWS ((size_t)STACK_DEPTH * 256)

struct draws {
    JNIEnv *jni;
    jmethodID methods[DRAWS];
    mid_id ids[DRAWS];
};

/* Draws from all the methods of the classes, which the Java side keeps alive. */
static void draw_methods(struct draws *draws, jobjectArray classes)
{
    JNIEnv *jni = draws->jni;
    size_t seen = 0;
    jmethodID *all = NULL;
    for (jsize i = 0; i < (*jni)->GetArrayLength(jni, classes); i++) {
        jclass klass = (*jni)->GetObjectArrayElement(jni, classes, i);
        jint count;
        jmethodID *methods;
        require((*probe.jvmti)->GetClassMethods(probe.jvmti, klass, &count, &methods) ==
                    JVMTI_ERROR_NONE,
                "listing methods");
        all = reallocarray(all, seen + count + 1, sizeof(jmethodID));
        require(all, "allocating memory");
        for (jint m = 0; m < count; m++)
            all[seen++] = methods[m];
        (*probe.jvmti)->Deallocate(probe.jvmti, (unsigned char *)methods);
        (*jni)->DeleteLocalRef(jni, klass);
    }
    require(seen > 0, "finding methods");
    for (size_t i = 0; i < DRAWS; i++) {
        draws->methods[i] = all[random_below(seen)];
        check(mid_method_find(probe.registry, (mid_handle)draws->methods[i], &draws->ids[i]));
    }
    free(all);
}

static double time_jvmti_names(void *context)
{
    struct draws *draws = context;
    double start = now_ns();
    for (size_t i = 0; i < DRAWS; i++) {
        char *name = NULL, *signature = NULL, *class_name = NULL;
        jclass klass = NULL;
        require(
            !(*probe.jvmti)
                    ->GetMethodName(probe.jvmti, draws->methods[i], &name, &signature, NULL) &&
                !(*probe.jvmti)->GetMethodDeclaringClass(probe.jvmti, draws->methods[i], &klass) &&
                !(*probe.jvmti)->GetClassSignature(probe.jvmti, klass, &class_name, NULL),
            "naming a method");
        (*probe.jvmti)->Deallocate(probe.jvmti, (unsigned char *)name);
        (*probe.jvmti)->Deallocate(probe.jvmti, (unsigned char *)signature);
        (*probe.jvmti)->Deallocate(probe.jvmti, (unsigned char *)class_name);
        (*draws->jni)->DeleteLocalRef(draws->jni, klass);
    }
    return (now_ns() - start) / DRAWS;
}

static double time_our_names(void *context)
{
    struct draws *draws = context;
    mid_method_info infos[STACK_DEPTH];
    double start = now_ns();
    for (size_t at = 0; at < DRAWS; at += STACK_DEPTH) {
        mid_section section;
        check(mid_read_begin(probe.registry, probe.agent, &section));
        check(mid_resolve_batch(&section, &draws->ids[at], STACK_DEPTH, infos, sizeof *infos));
        require(*infos->name && *infos->class_name, "naming an ID");
        mid_read_end(&section);
    }
    return (now_ns() - start) / DRAWS;
}

JNIEXPORT void JNICALL Java_Bench_timeNames(JNIEnv *jni, jclass bench, jobjectArray classes,
                                            jint rounds);
JNIEXPORT void JNICALL Java_Bench_timeNames(JNIEnv *jni, jclass bench, jobjectArray classes,
                                            jint rounds)
{
    (void)bench;
    static struct draws draws;
    draws.jni = jni;
    draw_methods(&draws, classes);
    probe_print("jvmti_vs_names", compare(time_jvmti_names, time_our_names, &draws, rounds),
                "jvmti_names_ns", "names_ns");
}

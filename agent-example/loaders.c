#include "loaders.h"

#include "base/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_LIMIT_BYTES ((size_t)1 << 30)
#define NOT_LISTED UINT64_MAX

bool loader_is_the_jdks(const char *class_name)
{
    /* Not URLClassLoader, nor jdk/internal/loader/Loader: applications make those. */
    static const char *const prefixes[] = {"jdk/internal/loader/ClassLoaders$",
                                           "jdk/internal/reflect/", "sun/misc/Launcher$",
                                           "sun/reflect/"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(class_name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    /* Only the HotSpot layer's check of itself makes a bare SecureClassLoader. */
    return !*class_name || strcmp(class_name, "bootstrap") == 0 ||
           strcmp(class_name, "java/security/SecureClassLoader") == 0;
}

void loader_spell_mark(const char *printable_class, uint64_t serial, char mark[LOADER_MARK_BYTES])
{
    char name[LOADER_CLASS_BYTES];
    mid_jvmti_text(printable_class, name, sizeof name); /* cuts between two characters */
    const char *slash = strrchr(name, '/');
    snprintf(mark, LOADER_MARK_BYTES, "%s#%" PRIu64, slash ? slash + 1 : name, serial);
}

static bool loader_describe(mid_registry *registry, mid_loader id, const char *class_name,
                            struct loader *loader)
{
    mid_loader_info info;
    if (loader_is_the_jdks(class_name) ||
        mid_loader_get_info(registry, id, &info, sizeof info) != MID_OK)
        return false;
    *loader = (struct loader){.id = id, .serial = info.serial, .age_ns = info.age_ns};
    mid_jvmti_text(class_name, loader->class_name, sizeof loader->class_name);
    loader_spell_mark(loader->class_name, info.serial, loader->mark);
    return true;
}

/* The name of an object's class, in `*signature`, which is to be deallocated. "" if unknown. */
static const char *class_name_of(jvmtiEnv *jvmti, JNIEnv *jni, jobject object, char **signature)
{
    jclass klass = (*jni)->GetObjectClass(jni, object);
    *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, klass, signature, NULL);
    (*jni)->DeleteLocalRef(jni, klass);
    if (!*signature)
        return "";
    (*signature)[strlen(*signature) - 1] = '\0';
    return *signature + 1;
}

enum finding {
    FOUND,
    OF_THE_JDK,
    NOT_REGISTERED,
};

static enum finding describe_object(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni,
                                    jobject object, struct loader *loader)
{
    char *signature;
    const char *name = class_name_of(jvmti, jni, object, &signature);
    mid_loader id;
    enum finding finding = loader_is_the_jdks(name) ? OF_THE_JDK : NOT_REGISTERED;
    if (mid_jvm_loader_of(recorder->jvm, object, &id) == MID_OK &&
        loader_describe(recorder->registry, id, name, loader))
        finding = FOUND;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return finding;
}

bool loader_of_class(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, jclass klass,
                     struct loader *loader)
{
    jobject object;
    if ((*jvmti)->GetClassLoader(jvmti, klass, &object) != JVMTI_ERROR_NONE || !object)
        return false;
    const bool found = describe_object(recorder, jvmti, jni, object, loader) == FOUND;
    (*jni)->DeleteLocalRef(jni, object);
    return found;
}

struct lister {
    const struct recorder *recorder;
    jvmtiEnv *jvmti;
    JNIEnv *jni;
    struct loader_list *list;
    size_t capacity;
    struct table places; /* a mid_loader -> 1 + its index in the list, or NOT_LISTED */
};

/* Returns the loader's place in the list, counted from 1; or 0 without memory. */
static uint64_t append(struct lister *lister, jobject object)
{
    struct loader_list *list = lister->list;
    if (list->count == lister->capacity) {
        lister->capacity = 2 * lister->capacity + 16;
        struct loader *grown = reallocarray(list->loaders, lister->capacity, sizeof *grown);
        if (!grown)
            return 0;
        list->loaders = grown;
    }
    const enum finding finding = describe_object(lister->recorder, lister->jvmti, lister->jni,
                                                 object, &list->loaders[list->count]);
    return finding == FOUND ? ++list->count : NOT_LISTED;
}

static bool count_class_of(struct lister *lister, jobject object)
{
    mid_loader id;
    struct loader unknown;
    if (mid_jvm_loader_of(lister->recorder->jvm, object, &id) != MID_OK) {
        if (describe_object(lister->recorder, lister->jvmti, lister->jni, object, &unknown) !=
            OF_THE_JDK)
            lister->list->classes_of_unknown_loaders++;
        return true;
    }
    const uint32_t number = table_intern(&lister->places, &id, sizeof id);
    if (!number)
        return false;
    struct entry *entry = table_entry(&lister->places, number);
    const uint64_t place = entry->value ? entry->value : append(lister, object);
    entry->value = place;
    if (place && place != NOT_LISTED)
        lister->list->loaders[place - 1].classes++;
    return place != 0;
}

static bool count_classes(struct lister *lister)
{
    jvmtiEnv *jvmti = lister->jvmti;
    JNIEnv *jni = lister->jni;
    jint count;
    jclass *classes;
    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes) != JVMTI_ERROR_NONE)
        return false;
    (*jni)->EnsureLocalCapacity(jni, count + 8);
    bool ok = true;
    for (jint i = 0; ok && i < count; i++) {
        jobject object = NULL;
        jboolean is_array = false;
        (*jvmti)->GetClassLoader(jvmti, classes[i], &object);
        if (!object)
            continue;
        (*jvmti)->IsArrayClass(jvmti, classes[i], &is_array);
        ok = is_array || count_class_of(lister, object);
        (*jni)->DeleteLocalRef(jni, object);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    return ok;
}

bool loaders_list(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni,
                  struct loader_list *list)
{
    *list = (struct loader_list){.count = 0};
    struct lister lister = {.recorder = recorder, .jvmti = jvmti, .jni = jni, .list = list};
    lister.places.byte_limit = LIST_LIMIT_BYTES;
    bool ok = jni && (*jni)->PushLocalFrame(jni, 16) == JNI_OK;
    if (ok) {
        ok = count_classes(&lister);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    table_clear(&lister.places);
    list->is_known = ok;
    if (!ok)
        list->count = 0;
    return ok || fail("cannot list the class loaders");
}

static int compare_loaders(const void *left, const void *right)
{
    const struct loader *a = left, *b = right;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void loaders_sort(struct loader_list *list)
{
    if (list->count)
        qsort(list->loaders, list->count, sizeof *list->loaders, compare_loaders);
}

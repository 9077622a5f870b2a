/* Class loaders other than the JDK's own: deployments, plugins and scripts. */
#ifndef AGENT_LOADERS_H
#define AGENT_LOADERS_H

#include "sampling/recorder.h"

#define LOADER_CLASS_BYTES 256
#define LOADER_MARK_BYTES (LOADER_CLASS_BYTES + sizeof "#18446744073709551615")

struct loader {
    mid_loader id;
    uint64_t serial, age_ns;
    char class_name[LOADER_CLASS_BYTES]; /* printable */
    char mark[LOADER_MARK_BYTES];        /* WebappClassLoader#7 */
    uint64_t classes;                    /* only in a list, as is the next */
    double share;
};

/* The loaders that the JVM has not yet collected. */
struct loader_list {
    struct loader *loaders; /* give it to free() */
    size_t count;
    bool is_known; /* false if they could not be listed */
    uint64_t classes_of_unknown_loaders;
};

/* By its class's name as the registry has it. True also for "", which is no loader. */
bool loader_is_the_jdks(const char *class_name);

void loader_spell_mark(const char *printable_class, uint64_t serial, char mark[LOADER_MARK_BYTES]);

/* False for one of the JDK's loaders, or one that the registry does not know. */
bool loader_of_class(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni, jclass klass,
                     struct loader *loader);

/* Leaves the shares 0. Says what is wrong before it fails, and the list is then empty. */
bool loaders_list(const struct recorder *recorder, jvmtiEnv *jvmti, JNIEnv *jni,
                  struct loader_list *list);

/* The largest share first, then the oldest. */
void loaders_sort(struct loader_list *list);

#endif

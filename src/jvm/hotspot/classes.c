/* Following the loaders, and the hidden classes that can unload alone, through JVMTI. */
#include "base/cancel.h"
#include "base/hot.h"
#include "jvm/hotspot/binding.h"

#include <stdlib.h>
#include <string.h>

/* An event meets cold caches, and code in a straight line is fetched ahead. */
#define INTO_EACH_EVENT inline __attribute__((always_inline))

struct loaded_class {
    jclass mirror;
    const char *name;
    jobject loader; /* NULL for the bootstrap loader */
};

/* Without the L and the ; of a signature. The name is NULL for an array or a primitive type. */
static mid_status get_name(jvmtiEnv *jvmti, jclass mirror, char **signature, const char **name)
{
    *signature = NULL;
    *name = NULL;
    mid_status status = status_of((*jvmti)->GetClassSignature(jvmti, mirror, signature, NULL));
    if (status == MID_OK && **signature == 'L') {
        (*signature)[strlen(*signature) - 1] = '\0';
        *name = *signature + 1;
    }
    return status;
}

static mid_status get_owner(jvmtiEnv *jvmti, jobject object, const struct owner **owner)
{
    jlong tag = 0;
    mid_status status = status_of((*jvmti)->GetTag(jvmti, object, &tag));
    *owner = (const struct owner *)(uintptr_t)tag;
    return status;
}

static mid_status register_loader(mid_hotspot *binding, JNIEnv *jni, jobject object,
                                  mid_loader *loader)
{
    char *signature;
    const char *name;
    jclass its_class = (*jni)->GetObjectClass(jni, object);
    mid_status status = get_name(binding->jvmti, its_class, &signature, &name);
    if (status == MID_OK)
        status = mid_loader_register(binding->registry, name, loader);
    (*binding->jvmti)->Deallocate(binding->jvmti, (unsigned char *)signature);
    (*jni)->DeleteLocalRef(jni, its_class);
    return status;
}

/*
 * Takes the owner, with its loader if it is one. `*winner` is another if a thread has been faster.
 */
static IN_REGISTERING mid_status register_and_add(mid_hotspot *binding, struct owner *owner,
                                                  mid_class outdated, struct owner **winner)
{
    const mid_class_def def = {.size = sizeof def, .loader = owner->loader};
    mid_status status =
        mid_class_register(binding->registry, &def, NULL, 0, 0, NULL, &owner->klass);
    *winner =
        status == MID_OK ? midp_owners_add(&binding->connection->owners, owner, outdated) : NULL;
    if (*winner != owner) {
        midp_owner_unload(binding->registry, owner);
        free(owner);
    }
    return status == MID_OK && !*winner ? MID_E_NO_MEMORY : status;
}

static IN_REGISTERING struct owner *create_owner(uintptr_t loader_data, mid_loader loader,
                                                 const char *suffix)
{
    struct owner *owner = calloc(1, sizeof *owner + strlen(suffix) + 1);
    if (owner) {
        owner->loader_data = loader_data;
        owner->loader = loader;
        owner->is_loader = loader == MID_NO_LOADER;
        memcpy(owner->class_suffix, suffix, strlen(suffix) + 1);
    }
    return owner;
}

static mid_status tag(mid_hotspot *binding, jobject object, struct owner *owner)
{
    jvmtiEnv *jvmti = binding->jvmti;
    mid_status status = status_of((*jvmti)->SetTag(jvmti, object, (jlong)(uintptr_t)owner));
    if (midp_owners_end_tagging(&binding->connection->owners, owner, status == MID_OK))
        count_up(owner->is_loader ? &binding->registered_loaders
                                  : &binding->registered_hidden_classes,
                 1);
    return status;
}

/*
 * `object` is a loader, or else a hidden class of `loader`. Threads may race, and none waits:
 * each sets the winner's tag, which the hidden classes that it goes on to make will need.
 *
 * An owner at this address that had been tagged before `object` is seen to have no tag is of an
 * object that has died. Any other is being tagged by a thread that holds its object, so it is ours.
 */
static IN_REGISTERING mid_status add_owner(mid_hotspot *binding, JNIEnv *jni, jobject object,
                                           uintptr_t loader_data, mid_loader loader,
                                           const char *suffix)
{
    mid_class outdated = midp_owners_tagged_class(&binding->connection->owners, loader_data);
    const struct owner *known;
    mid_status status = get_owner(binding->jvmti, object, &known);
    if (status != MID_OK || known)
        return status;
    /*
     * An earlier loader had this address, and its ObjectFree may be late. Its IDs must end now,
     * since a memo takes a live ID for proof of the same loader.
     */
    if (outdated)
        mid_class_unload(binding->registry, outdated);

    struct owner *owner = create_owner(loader_data, loader, suffix);
    if (!owner)
        return MID_E_NO_MEMORY;
    status = owner->is_loader ? register_loader(binding, jni, object, &owner->loader) : MID_OK;
    if (status != MID_OK) {
        free(owner);
        return status;
    }
    struct owner *winner;
    status = register_and_add(binding, owner, outdated, &winner);
    return status == MID_OK ? tag(binding, object, winner) : status;
}

/* The suffix that JVMTI adds to the name of an anonymous class before JDK 15; or "". */
static const char *suffix_of(const struct layout *layout, uintptr_t klass, const char *name)
{
    size_t length = peek16(peek(klass + layout->klass.name) + layout->symbol.length);
    return length < strlen(name) ? name + length : "";
}

static IN_REGISTERING mid_status note_class(mid_hotspot *binding, JNIEnv *jni,
                                            const struct loaded_class *loaded)
{
    struct connection *connection = binding->connection;
    const struct layout *layout = &connection->jvm.layout;
    const struct owner *of_loader = NULL;
    mid_status status =
        loaded->loader ? get_owner(binding->jvmti, loaded->loader, &of_loader) : MID_OK;
    const bool loader_is_known = of_loader || !loaded->loader;
    if (status != MID_OK || (loader_is_known && !may_be_hidden(loaded->name)))
        return status;

    uintptr_t klass = midp_klass_of(connection, jni, loaded->mirror);
    if (!klass)
        return MID_E_RUNTIME;
    uintptr_t loader_data = peek(klass + layout->klass.loader_data);
    const char *suffix = suffix_of(layout, klass, loaded->name);
    bool unloads_alone = layout->loader_data.is_of_one_class == NO_FIELD
                             ? *suffix != '\0'
                             : peek8(loader_data + layout->loader_data.is_of_one_class);
    if (!unloads_alone)
        return loader_is_known
                   ? MID_OK
                   : add_owner(binding, jni, loaded->loader, loader_data, MID_NO_LOADER, "");
    if (!loader_is_known)
        return MID_E_PENDING;
    mid_loader loader = of_loader ? of_loader->loader : connection->bootstrap_loader;
    return add_owner(binding, jni, loaded->mirror, loader_data, loader, suffix);
}

/* A hidden class's loader has an older class, which only the first scan may have yet to meet. */
static mid_status note_class_or_defer(mid_hotspot *binding, JNIEnv *jni,
                                      const struct loaded_class *loaded)
{
    mid_status status = note_class(binding, jni, loaded);
    if (status != MID_E_PENDING)
        return status;
    /* Pairs with midp_hotspot_follow_classes(): it scans again, or has met the loader by now. */
    unsigned state =
        atomic_fetch_or_explicit(&binding->connection->scan, SCAN_AGAIN, memory_order_seq_cst);
    return state & SCAN_FIRST ? MID_OK : note_class(binding, jni, loaded);
}

static IN_REGISTERING void meet_class(mid_hotspot *binding, JNIEnv *jni, jclass mirror)
{
    jvmtiEnv *jvmti = binding->jvmti;
    struct loaded_class loaded = {.mirror = mirror};
    __builtin_prefetch(&binding->connection->owners);
    __builtin_prefetch(&binding->connection->mirrors);
    __builtin_prefetch(binding->registry);
    __builtin_prefetch((const void *)mid_loader_register);
    PREFETCH_CODE(registering);
    owners_prefetch(&binding->connection->owners);
    char *signature;
    mid_status status = get_name(jvmti, mirror, &signature, &loaded.name);
    if (loaded.name)
        status = status_of((*jvmti)->GetClassLoader(jvmti, mirror, &loaded.loader));
    if (loaded.name && status == MID_OK)
        status = note_class_or_defer(binding, jni, &loaded);
    if (loaded.loader)
        (*jni)->DeleteLocalRef(jni, loaded.loader);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    if (status != MID_OK)
        count_up(&binding->failures, 1);
}

/*
 * NULL once the binding is closed. GetEnvironmentLocalStorage is one of the few calls that
 * ObjectFree may make.
 */
static INTO_EACH_EVENT mid_hotspot *enter(jvmtiEnv *jvmti)
{
    mid_hotspot *binding = NULL;
    (*jvmti)->GetEnvironmentLocalStorage(jvmti, (void **)&binding);
    return binding && users_enter(&binding->users) ? binding : NULL;
}

/* True, too, if the JVM will not say: meet_class() then counts the failure. */
static INTO_EACH_EVENT bool has_unknown_loader(jvmtiEnv *jvmti, jclass mirror)
{
    jobject loader;
    const struct owner *owner;
    return (*jvmti)->GetClassLoader(jvmti, mirror, &loader) ||
           (loader && (get_owner(jvmti, loader, &owner) != MID_OK || !owner));
}

/* Cheaper than a look at its name, where the JVM tells it so. */
static bool is_surely_not_hidden(const mid_hotspot *binding, jclass mirror)
{
    jboolean is_modifiable = false;
    if (binding->hidden_classes_are_unmodifiable)
        (*binding->jvmti)->IsModifiableClass(binding->jvmti, mirror, &is_modifiable);
    return is_modifiable;
}

static IN_REGISTERING void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                                                 jclass mirror)
{
    (void)thread;
    mid_hotspot *binding = enter(jvmti);
    if (!binding)
        return;
    if (!is_surely_not_hidden(binding, mirror) || has_unknown_loader(jvmti, mirror))
        meet_class(binding, jni, mirror);
    users_leave(&binding->users);
}

/* Another thread can find a class, and run it, before the one that defines it has had ClassLoad. */
static IN_REGISTERING void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                                                    jclass mirror)
{
    (void)thread;
    mid_hotspot *binding = enter(jvmti);
    if (!binding)
        return;
    if (has_unknown_loader(jvmti, mirror))
        meet_class(binding, jni, mirror);
    users_leave(&binding->users);
}

static void JNICALL on_object_free(jvmtiEnv *jvmti, jlong tag)
{
    mid_hotspot *binding = enter(jvmti);
    if (!binding)
        return;
    struct owner *owner = (struct owner *)(uintptr_t)tag;
    count_up(owner->is_loader ? &binding->unloaded_loaders : &binding->unloaded_hidden_classes, 1);
    midp_owners_remove(&binding->connection->owners, owner);
    users_leave(&binding->users);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size)
{
    mid_hotspot *binding = enter(jvmti);
    if (!binding)
        return;
    struct connection *connection = binding->connection;
    midp_note_stub(&connection->stubs, &connection->jvm.layout, name,
                   (struct range){(uintptr_t)address, (uintptr_t)size});
    users_leave(&binding->users);
}

static mid_status scan(mid_hotspot *binding, JNIEnv *jni)
{
    jvmtiEnv *jvmti = binding->jvmti;
    jint count;
    jclass *mirrors;
    mid_status status = status_of((*jvmti)->GetLoadedClasses(jvmti, &count, &mirrors));
    if (status != MID_OK)
        return status;
    /* Keeps -Xcheck:jni from warning, on stdout, of the references that the JVM has just made. */
    (*jni)->EnsureLocalCapacity(jni, count + 8);
    for (jint i = 0; i < count; i++) {
        meet_class(binding, jni, mirrors[i]);
        (*jni)->DeleteLocalRef(jni, mirrors[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)mirrors);
    return MID_OK;
}

static mid_status add_bootstrap_loader(mid_hotspot *binding, JNIEnv *jni)
{
    struct connection *connection = binding->connection;
    jclass object_class = (*jni)->FindClass(jni, "java/lang/Object");
    uintptr_t klass = object_class ? midp_klass_of(connection, jni, object_class) : 0;
    if (!klass)
        return MID_E_RUNTIME;
    struct owner *owner =
        create_owner(peek(klass + connection->jvm.layout.klass.loader_data), MID_NO_LOADER, "");
    mid_status status = owner ? mid_loader_register(binding->registry, "bootstrap", &owner->loader)
                              : MID_E_NO_MEMORY;
    if (status != MID_OK) {
        free(owner);
        return status;
    }
    connection->bootstrap_loader = owner->loader;
    return register_and_add(binding, owner, 0, &owner);
}

static mid_status listen(mid_hotspot *binding)
{
    jvmtiEnv *jvmti = binding->jvmti;
    const jvmtiCapabilities capabilities = {.can_tag_objects = 1,
                                            .can_generate_object_free_events = 1};
    const jvmtiEventCallbacks callbacks = {.ClassLoad = on_class_load,
                                           .ClassPrepare = on_class_prepare,
                                           .ObjectFree = on_object_free,
                                           .DynamicCodeGenerated = on_stub};
    const jvmtiEvent events[] = {JVMTI_EVENT_OBJECT_FREE, JVMTI_EVENT_CLASS_LOAD,
                                 JVMTI_EVENT_CLASS_PREPARE};
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    if (!error)
        error = (*jvmti)->SetEnvironmentLocalStorage(jvmti, binding);
    if (!error)
        error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; i < sizeof events / sizeof *events && !error; i++)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return status_of(error);
}

/* Events first and the scan last: a class may then be met twice, but is never missed. */
mid_status midp_hotspot_follow_classes(mid_hotspot *binding, JNIEnv *jni)
{
    atomic_uint *state = &binding->connection->scan;
    atomic_init(state, SCAN_FIRST);
    binding->hidden_classes_are_unmodifiable =
        binding->connection->jvm.layout.hidden_classes_are_unmodifiable;
    mid_status status = add_bootstrap_loader(binding, jni);
    if (status == MID_OK)
        status = listen(binding);
    if (status == MID_OK)
        status = scan(binding, jni);
    if (status == MID_OK && atomic_exchange_explicit(state, 0, memory_order_seq_cst) & SCAN_AGAIN)
        status = scan(binding, jni);
    return status;
}

mid_status mid_hotspot_loader_of(mid_hotspot *binding, jobject class_loader, mid_loader *loader)
{
    PASS_ON(binding, mid_hotspot_loader_of, binding, class_loader, loader);
    if (!binding || !loader)
        return MID_E_ARGUMENT;
    if (!users_enter(&binding->users))
        return MID_E_DETACHED;
    DEFER_CANCELLATION;
    const struct owner *owner = NULL;
    mid_status status = class_loader ? get_owner(binding->jvmti, class_loader, &owner) : MID_OK;
    if (!class_loader)
        *loader = binding->connection->bootstrap_loader;
    else if (owner && owner->is_loader)
        *loader = owner->loader;
    else if (status == MID_OK)
        status = MID_E_INVALID;
    users_leave(&binding->users);
    return status;
}

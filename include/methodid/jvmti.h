/*
 * The runtime's side of a registry, on a stock HotSpot JVM (JDK 8 or later).
 *
 * Handles are jmethodIDs, so AsyncGetCallTrace's frames go straight to mid_capture(). The JVM
 * reports an unload after the fact: never pass a resolved handle back to it.
 *
 * Class names are in the JVM's internal form (java/lang/Thread), and a loader has the name of its
 * class, or "bootstrap". Every string is modified UTF-8; mid_jvmti_frame_name() makes it printable.
 *
 * methodid.h defines "signal-safe" and how structs grow. A "JVM thread" is one that is attached to
 * the JVM, outside any signal handler, read section or callback of the registry.
 */
#ifndef METHODID_JVMTI_H
#define METHODID_JVMTI_H

#include <methodid/methodid.h>

#include <jvmti.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Connecting ---- */

typedef struct mid_jvmti mid_jvmti;

enum mid_jvmti_flags {
    /* Copy line tables, in the order of GetLineNumberTable. A class that is or was redefined or
     * retransformed has none, nor has one that may have been before the connect;
     * classes_without_lines counts both. docs/jvm.md has the cases, and the exception: some changes
     * that are under way at the connect cannot be seen. */
    MID_JVMTI_LINES = 1 << 0,
    /* Register only the methods that mid_jvmti_capture() meets, so that the JVM makes, and leaks,
     * no other jmethodID. Of no use with AsyncGetCallTrace, which needs them made beforehand. */
    MID_JVMTI_LAZY = 1 << 1,
    /* Copy no names or modifiers: IDs tell methods, classes and loaders apart, and no more. */
    MID_JVMTI_NO_SYMBOLS = 1 << 2,
};

typedef struct mid_jvmti_options {
    size_t size;
    uint64_t flags; /* enum mid_jvmti_flags */
} mid_jvmti_options;

/*
 * Agent_OnLoad, or a JVM thread from VMInit on. From now on the JVM's classes are registered as
 * they are prepared, and unloaded as they are collected. Those that exist already are registered
 * before it returns or, from Agent_OnLoad, in a VMInit event that comes before that of any jvmtiEnv
 * made later. It uses a jvmtiEnv of its own, so the caller's callbacks, capabilities and tags are
 * untouched. NULL options give the defaults. It claims the registry, so MID_E_BUSY if that has a
 * binding already. MID_E_RUNTIME if the JVM refuses a call.
 *
 * With MID_JVMTI_LINES it waits, for about two seconds at most, for a Java agent that is in the
 * middle of changing classes.
 */
MID_API mid_status mid_jvmti_connect(JavaVM *vm, mid_registry *registry,
                                     const mid_jvmti_options *options, mid_jvmti **binding);

/*
 * Agent_OnLoad, or a JVM thread from VMInit on. As mid_hotspot_share() in hotspot.h, for the agents
 * that use this binding. The two bindings have different handles, so each has its own shared
 * registry. This one has MID_RECLAIM and MID_TAGGED_IDS. Its binding copies lines and registers
 * every method, even if `options` asks for less.
 */
MID_API mid_status mid_jvmti_share(JavaVM *vm, const mid_jvmti_options *options,
                                   mid_registry **registry, mid_jvmti **binding);

/*
 * Agent_OnLoad, Agent_OnUnload or a JVM thread. Waits for the binding's running callbacks and
 * captures, then unloads all that it registered; the registry may then be destroyed, once the
 * sections that those captures left open have ended. After MID_E_TIMEOUT (a debugger may have
 * suspended a thread) the binding takes no new work but still uses the registry: call again.
 * Accepts NULL and a repeat, but not two calls at once. MID_E_BUSY for the shared one.
 *
 * The JVM does not say when its last event has arrived, so the 300 bytes or so of `binding` are
 * never freed. A late call that has it is therefore safe.
 */
MID_API mid_status mid_jvmti_disconnect(mid_jvmti *binding, uint32_t timeout_ms);

/*
 * A JVM thread. The mid_loader that the methods of a java.lang.ClassLoader resolve with; NULL is
 * the bootstrap loader. MID_E_INVALID if none of its classes has been registered. MID_E_DETACHED
 * once the binding is disconnected.
 */
MID_API mid_status mid_jvmti_loader_of(mid_jvmti *binding, jobject class_loader,
                                       mid_loader *loader);

/* Running totals. */
typedef struct mid_jvmti_stats {
    uint64_t registered_classes, unloaded_classes;
    uint64_t registered_loaders, unloaded_loaders; /* not counting the bootstrap loader */
    uint64_t redefinitions;                        /* seen only with MID_JVMTI_LINES */
    uint64_t failures; /* registrations that failed: those methods capture as 0 */
    /* Registered classes whose line tables were withheld or dropped, each once. Not those compiled
     * without any, and 0 without MID_JVMTI_LINES. */
    uint64_t classes_without_lines;
} mid_jvmti_stats;

/* Signal-safe. Each counter is read on its own. */
MID_API mid_status mid_jvmti_get_stats(const mid_jvmti *binding, mid_jvmti_stats *stats,
                                       size_t stats_size);

/* ---- Sampling inside a JVMTI callback ---- */

/*
 * A JVM thread, with its `jni`. Walks that thread's own stack, whose frames keep their classes
 * alive, registers the methods that the registry lacks, and captures them all for `agent`. Fills
 * *count of the `capacity` elements of `frames` and `ids`, leaf first. A method that could not be
 * registered has ID 0.
 *
 * After MID_OK *section is open: store the IDs, then call mid_read_end(). After any failure it is
 * closed. MID_E_DETACHED once the binding is disconnected; MID_E_BUSY as mid_read_begin().
 */
MID_API mid_status mid_jvmti_capture(mid_jvmti *binding, JNIEnv *jni, mid_agent agent,
                                     size_t capacity, jvmtiFrameInfo *frames, mid_id *ids,
                                     size_t *count, mid_section *section);

/* ---- Printable names ---- */

/*
 * These write valid UTF-8 that fits in one frame of a collapsed stack: `;` becomes `|`, an ASCII
 * control character becomes its picture (U+2400 and on), and another control character, a line
 * separator or a malformed sequence becomes U+FFFD. Markup is not escaped. After MID_E_TRUNCATED
 * the buffer holds whole characters and a NUL.
 */

/* A buffer of this size never truncates a frame name. */
#define MID_JVMTI_MAX_FRAME_BYTES (9u * MID_MAX_NAME_BYTES + 2u)

enum mid_jvmti_name_flags {
    /* Append the method's signature. */
    MID_JVMTI_NAME_SIGNATURE = 1 << 0,
    /* Leave out the numbers that differ from run to run in the name of a lambda, a hidden class, a
     * dynamic proxy or a reflection accessor. */
    MID_JVMTI_NAME_NORMALIZE = 1 << 1,
};

/*
 * Signal-safe, while info's strings are valid. A method, as in java/lang/Thread.run; or [stale] or
 * [unknown] for a word that has no names. Code of no class, as a stub is, gets its bare name
 * whatever the flags.
 */
MID_API mid_status mid_jvmti_frame_name(const mid_method_info *info, uint32_t flags, char *buffer,
                                        size_t buffer_size);

/* Signal-safe. A class, from GetClassSignature's string, as in java.lang.String[] or int[]. */
MID_API mid_status mid_jvmti_type_name(const char *signature, uint32_t flags, char *buffer,
                                       size_t buffer_size);

/* Signal-safe. Any other string of the JVM's, such as a thread's name. */
MID_API mid_status mid_jvmti_text(const char *text, char *buffer, size_t buffer_size);

#ifdef __cplusplus
}
#endif

#endif

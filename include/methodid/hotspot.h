/*
 * Sampling HotSpot 8 to 27 without jmethodIDs. No method is looked at until it is
 * sampled; it is then registered at first sight, with its own version's names and lines.
 *
 * Handles are Method pointers. The JVM reports an unload after the fact: never dereference a
 * resolved handle. Names are as in jvmti.h, whose functions make them printable. A method's
 * mid_class is what it unloads with: its loader's classes together, or one hidden class.
 *
 * methodid.h defines "signal-safe" and how structs grow, and jvmti.h a "JVM thread".
 */
#ifndef METHODID_HOTSPOT_H
#define METHODID_HOTSPOT_H

#include <methodid/methodid.h>

#include <jni.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Connecting ---- */

typedef struct mid_hotspot mid_hotspot;

enum mid_hotspot_flags {
    /* Copy line tables, in the order of the class file. */
    MID_HOTSPOT_LINES = 1 << 0,
    /* These two have no effect: a connect always does what they ask for. */
    MID_HOTSPOT_PRECISE_JIT = 1 << 1,
    MID_HOTSPOT_HANDLE_FAULTS = 1 << 2,
    /* For a profiler that samples only in JVMTI callbacks or native methods: leave
     * DebugNonSafepoints alone, which makes compiled code about a fifth larger. */
    MID_HOTSPOT_NO_SIGNALS = 1 << 3,
};

typedef struct mid_hotspot_options {
    size_t size;
    uint64_t flags; /* enum mid_hotspot_flags */
} mid_hotspot_options;

/*
 * A JVM thread, from VMInit on. Reads the JVM's layouts from its own tables, and checks them
 * against JVMTI on a class of its own. It then follows the loaders and hidden classes, with a
 * jvmtiEnv of its own, and calls mid_registry_reserve() for 2,560 methods of 256 bytes.
 *
 * It changes two things for good. It puts a handler of SIGSEGV and SIGBUS in front of the JVM's.
 * And unless the user has set DebugNonSafepoints, it turns that on: without it, a sample between
 * safepoints often goes to the wrong inlined method. Code that is compiled already stays so, and
 * its samples have `is_leaf_inexact`.
 *
 * MID_E_UNSUPPORTED for a JVM or version that it cannot serve: use mid_jvmti_connect() then.
 * So also under -Xcheck:jni without libjsig, where the JVM would report that handler on stdout.
 * It claims the registry, so MID_E_BUSY if that has a binding already. After any failure *reason,
 * which is optional, is a static text that says why. What it has reserved, and its handler of
 * faults, may then stay.
 */
MID_API mid_status mid_hotspot_connect(JavaVM *vm, mid_registry *registry,
                                       const mid_hotspot_options *options, mid_hotspot **binding,
                                       const char **reason);

/*
 * A JVM thread, from VMInit on. Gives the JVM's one shared registry and its binding, and makes them
 * if no other agent has, with any copy of the library. Attach to the registry as usual. When done,
 * detach and call mid_registry_release() on a JVM thread; the last user's ends the binding too.
 *
 * The options are fixed, so that no agent depends on which came first: the registry has
 * MID_RECLAIM and MID_TAGGED_IDS, and the binding MID_HOTSPOT_LINES. `options` is only checked. To
 * keep every name, attach without an unload callback. Fails as mid_hotspot_connect() does.
 */
MID_API mid_status mid_hotspot_share(JavaVM *vm, const mid_hotspot_options *options,
                                     mid_registry **registry, mid_hotspot **binding,
                                     const char **reason);

/*
 * Agent_OnUnload or a JVM thread. Waits for the binding's callbacks and for open read sections,
 * up to `timeout_ms` for each, then unloads all that it registered. After MID_E_TIMEOUT the binding
 * takes no new work but still uses the registry: call again. Accepts NULL and a repeat, but not two
 * calls at once. The 200 bytes or so of `binding` are never freed, so a late call that has it is
 * safe. MID_E_BUSY for the shared one.
 */
MID_API mid_status mid_hotspot_disconnect(mid_hotspot *binding, uint32_t timeout_ms);

/*
 * Signal-safe. For a handler of SIGSEGV or SIGBUS that is installed after the connect, and does
 * not pass every fault on. Call it first, with the handler's third argument. True if the fault was
 * a read by any copy of this library, from version 0.3 on: the handler must then just return.
 */
MID_API bool mid_hotspot_handle_fault(void *ucontext);

/*
 * A JVM thread. The mid_loader that the methods of a java.lang.ClassLoader resolve with; NULL is
 * the bootstrap loader. MID_E_INVALID if it has defined no class yet, or could not be registered.
 * MID_E_DETACHED once the binding is disconnected.
 */
MID_API mid_status mid_hotspot_loader_of(mid_hotspot *binding, jobject class_loader,
                                         mid_loader *loader);

/* Running totals. */
typedef struct mid_hotspot_stats {
    uint64_t registered_loaders, unloaded_loaders; /* not counting the bootstrap loader */
    uint64_t registered_hidden_classes, unloaded_hidden_classes; /* those that can unload alone */
    uint64_t failures; /* loaders and hidden classes that could not be registered */
    /* Frames of such classes. They have their names, but no loader, and never turn UNLOADED. */
    uint64_t frames_without_loader;
    /* The word was not a Method; or a new method found the reserve empty, or other threads copying
     * 2 MiB of large methods at that moment. */
    uint64_t frames_without_id;
} mid_hotspot_stats;

/* Signal-safe. Each counter is read on its own. */
MID_API mid_status mid_hotspot_get_stats(const mid_hotspot *binding, mid_hotspot_stats *stats,
                                         size_t stats_size);

/* ---- Sampling ---- */

/* Treat a value that you do not know by its `count`: as a cut, or as a failure if that is 0. */
typedef enum mid_hotspot_outcome {
    MID_HOTSPOT_WHOLE = 0,
    /* The frames are right, but the older ones are missing. */
    MID_HOTSPOT_CUT_AT_CAPACITY = 1,
    MID_HOTSPOT_CUT_AT_CONTINUATION = 2, /* a virtual thread's, which may be moving in the heap */
    /* There are no frames. */
    MID_HOTSPOT_NOT_JAVA_THREAD = 3,
    MID_HOTSPOT_NO_JAVA_FRAME = 4,
    MID_HOTSPOT_DEOPTIMIZING = 5,
    MID_HOTSPOT_NOT_WALKABLE = 6,
} mid_hotspot_outcome;

/* How a frame runs. Expect new values. */
typedef enum mid_frame_kind {
    MID_FRAME_UNKNOWN = 0,
    MID_FRAME_INTERPRETED = 1,
    MID_FRAME_C1 = 2,
    MID_FRAME_C2 = 3,      /* or Graal in its place */
    MID_FRAME_INLINED = 4, /* into the next frame that is C1 or C2 */
    MID_FRAME_NATIVE = 5,  /* a native method */
    /* Only as the leaf: code that the JVM has generated, such as jbyte_disjoint_arraycopy. Its ID
     * resolves to that `name` and an empty `class_name`. */
    MID_FRAME_STUB = 6,
    MID_FRAME_MAYBE_INLINED = 7, /* only in jvm.h: a [somewhere_in] mark */
} mid_frame_kind;

typedef struct mid_hotspot_stack {
    size_t size;
    size_t capacity;    /* of each array; at least 1 */
    mid_id *ids;        /* leaf first; 0 for a method that could not be registered */
    int32_t *locations; /* optional: each frame's bytecode index; -1 if native or unknown */
    size_t count;       /* set by the call, as is the next */
    mid_hotspot_outcome outcome;
    /* Optional: each frame's mid_frame_kind. Only with this array is a stub given as a frame. */
    uint8_t *kinds;
    /* Set by the call, as is the next. On a virtual thread: how many of the last frames are its
     * carrier's. Otherwise 0. */
    size_t carrier_count;
    /* 1 if the innermost method was compiled without DebugNonSafepoints, or else 0. The time may be
     * that of a method inlined into it, and its location is only a nearby one. */
    uint64_t is_leaf_inexact;
} mid_hotspot_stack;

/*
 * Signal-safe if on_work is, whatever the signal mask. Walks the calling thread's Java stack and
 * captures it for the agent of `section`. `ucontext` is a signal handler's third argument, or NULL
 * in a JVMTI callback or a native method. It may write to all of each array. Its time follows the
 * stack's depth; a method's size counts when the method is new, and rarely
 * again, as docs/hotspot.md says.
 *
 * It takes up to 6 KiB of stack, or 8 on aarch64, and a read that faults takes a signal frame more.
 * So in a signal handler, call it through mid_sampler_run() of sampler.h.
 *
 * MID_OK whatever the outcome. MID_E_DETACHED once the binding is disconnected or the agent is
 * detached. MID_E_ARGUMENT for a section of another registry than the binding's. After a failure
 * `count` is 0.
 */
MID_API mid_status mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                                      const void *ucontext, mid_hotspot_stack *stack);

/*
 * Signal-safe, as mid_hotspot_sample() is. For a profiler with a walker of its own: as
 * mid_capture_frames(), for Method pointers. They must be kept alive, as the frames of the calling
 * thread are. A word that is not a Method stays as it is. A pointer to a Method that has been freed
 * may get an ID with any names.
 */
MID_API mid_status mid_hotspot_capture(mid_hotspot *binding, const mid_section *section,
                                       const mid_frames *frames);

/*
 * Signal-safe, as mid_hotspot_sample() is. Captures one Method pointer in a section of its own, and
 * returns its ID, or 0. So it also tells a walker whether a guess is a Method. mid_synchronize()
 * does not wait for the ID to be stored: release a ticket only once the samplers that were running
 * when you took it have ended.
 */
MID_API mid_id mid_hotspot_id_of(mid_hotspot *binding, mid_registry *registry, mid_agent agent,
                                 const void *method);

#ifdef __cplusplus
}
#endif

#endif

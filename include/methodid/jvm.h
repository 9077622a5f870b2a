/*
 * All that a JVM profiler needs but its timer and its file format: open, sample, flush, close.
 *
 * It serves HotSpot 8 and later. Every sample comes out of exactly one flush, with its names, even
 * if its classes have unloaded since; those names are then freed. A sample whose stack could not be
 * had comes out too, under its cause, so the weights add up. Link with `methodid-jvm`.
 *
 * methodid.h defines "signal-safe" and how structs grow, and jvmti.h a "JVM thread". A mid_jvm is
 * used only with the copy of the library that opened it. Each mid_jvm is an agent, so up to
 * MID_MAX_AGENTS can share a registry.
 */
#ifndef METHODID_JVM_H
#define METHODID_JVM_H

#include <methodid/hotspot.h>
#include <methodid/jvmti.h>
#include <methodid/samples.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening and closing ---- */

typedef struct mid_jvm mid_jvm;

enum mid_jvm_flags {
    /* Give no lines, so stacks that differ only in their lines are one. */
    MID_JVM_NO_LINES = 1 << 0,
    /* For a profiler that never passes a ucontext. With a registry of its own, that spares the JVM
     * the debug information, or the jmethodIDs, that a walk in a signal handler needs. */
    MID_JVM_NO_SIGNALS = 1 << 1,
    /* As MID_SAMPLES_RETAIN: no agent of the registry has its names freed. */
    MID_JVM_RETAIN = 1 << 2,
    /* Use the binding of hotspot.h, or that of jvmti.h, and fail if it cannot be had. */
    MID_JVM_ONLY_HOTSPOT = 1 << 3,
    MID_JVM_ONLY_JVMTI = 1 << 4,
    /* Give each frame's kind, so stacks that differ only in their kinds stay apart. A stub that was
     * running is then the leaf, under its bare name, and does not count towards max_depth. */
    MID_JVM_KINDS = 1 << 5,
};

typedef struct mid_jvm_options {
    size_t size;
    const char *name;    /* the profiler's, for reports; copied */
    uint64_t flags;      /* enum mid_jvm_flags */
    uint32_t name_flags; /* enum mid_jvmti_name_flags */
    uint32_t max_depth;  /* frames kept of a stack, up to MID_MAX_SAMPLE_DEPTH; 0 means 2,048 */
    uint64_t byte_limit; /* as in mid_samples_options */
    /* Optional. Makes a registry with these options, in place of sharing the JVM's. Set MID_RECLAIM
     * unless you mean to keep every name. MID_HOST_COLLECTS is refused. */
    const mid_registry_options *own_registry;
} mid_jvm_options;

/*
 * Agent_OnLoad, or a JVM thread from VMInit on. NULL options are the recommended ones: the shared
 * registry, which frees names once they are flushed; lines; and the HotSpot layer, or else JVMTI.
 * It changes the JVM as mid_hotspot_connect() says, and keeps this library loaded for good.
 *
 * *reason, which is optional, is always set. After a failure it is a static text that says why, and
 * *jvm is NULL. After MID_OK it is NULL, or says why it fell back to JVMTI: tell your user, since
 * that way costs more and loses more stacks. With MID_JVM_KINDS it may instead say that the shared
 * binding is too old to give kinds; mid_jvm_stats.hotspot is then set.
 *
 * From Agent_OnLoad it connects later, in a VMInit event that comes before that of any jvmtiEnv
 * made after this call. mid_jvm_stats.reason then has that text. If the connect fails, each flush
 * gives its status. Unless MID_JVM_NO_SIGNALS is set, it listens to CompiledMethodLoad until then,
 * so that the methods compiled before VMInit have exact debug information too.
 */
MID_API mid_status mid_jvm_open(JavaVM *vm, const mid_jvm_options *options, mid_jvm **jvm,
                                const char **reason);

/*
 * A JVM thread, as in VMDeath; or Agent_OnUnload. Waits up to `timeout_ms` for the samples and
 * flushes that are running, and up to twice as long for the JVM's events. Then it frees all but the
 * 400 bytes or so of `jvm`, so a later call, as from a late signal, is safe and gets
 * MID_E_DETACHED.
 *
 * It discards what has not been flushed: stop your timers, flush, then close. After MID_E_TIMEOUT
 * it takes no more samples; call it again. Accepts NULL and a repeat, but not two calls at once.
 * MID_E_IN_CALLBACK from a visitor.
 */
MID_API mid_status mid_jvm_close(mid_jvm *jvm, uint32_t timeout_ms);

/* ---- Sampling ---- */

/* What became of a sample's stack. Expect new values: each has a mark that names it. */
typedef enum mid_jvm_outcome {
    MID_JVM_WHOLE = 0,
    MID_JVM_LABEL_ONLY = 1, /* none was asked for */
    /* The frames are right, but the older ones are missing. A mark is the root. */
    MID_JVM_TRUNCATED = 2,       /* [truncated] at max_depth */
    MID_JVM_CALLERS_IN_HEAP = 3, /* [callers_in_heap], which the garbage collector may be moving */
    /* There is no stack. A mark is the only frame. */
    MID_JVM_NOT_JAVA_THREAD = 4, /* [not_Java_thread], such as the garbage collector's */
    MID_JVM_NO_JAVA_FRAME = 5,   /* [no_Java_frame], as on a compiler's thread */
    MID_JVM_GC_ACTIVE = 6,       /* [gc_active] */
    MID_JVM_DEOPTIMIZING = 7,    /* [deoptimizing] */
    MID_JVM_NOT_WALKABLE = 8,    /* [not_walkable] */
    /* Likewise, and the label is lost too. */
    MID_JVM_STARTING = 9,    /* [starting]: it came before the connect, or that failed */
    MID_JVM_BACKED_OFF = 10, /* [backed_off]: the thread had spent its share of time on samples */
    MID_JVM_BUSY = 11,       /* [busy]: too many threads were sampling at once */
    MID_JVM_NO_MEMORY = 12,  /* [no_memory]: byte_limit left no room for it */
} mid_jvm_outcome;

/*
 * Signal-safe with a `ucontext`, which is the handler's third argument; it then uses under 1 KiB of
 * the thread's stack. Install the handler with SA_SIGINFO | SA_RESTART | SA_ONSTACK. In a JVMTI
 * callback or a native method, pass NULL.
 *
 * Adds the calling thread's Java stack, with a weight in any unit. The label is optional: up to
 * MID_MAX_LABEL_BYTES, which are copied. Samples with equal stacks and labels are merged. A thread
 * spends at most a tenth of its time on samples in signal handlers, and backs off beyond that.
 *
 * The status can be ignored, since a flush reports each loss. It is MID_E_PENDING, MID_E_BUSY or
 * MID_E_NO_MEMORY if the label was lost. A sample is in no flush if it has a bad argument, such as
 * a NULL `jvm`, or comes after the close.
 */
MID_API mid_status mid_jvm_sample(mid_jvm *jvm, const void *ucontext, const void *label,
                                  size_t label_size, uint64_t weight);

enum mid_jvm_event_flags {
    /* Record only the label, as for time outside Java. It is signal-safe without a ucontext too. */
    MID_JVM_EVENT_NO_STACK = 1 << 0,
    /* Have the sample in every flush until mid_jvm_drop(), as for an object that is still alive. */
    MID_JVM_EVENT_KEEP = 1 << 1,
    /* After MID_E_PENDING the caller adds the weight to the thread's next sample, so it is not
     * reported as lost. */
    MID_JVM_EVENT_CARRY_OVER = 1 << 2,
};

typedef struct mid_jvm_event {
    size_t size;
    const void *ucontext;
    const void *label;
    size_t label_size;
    uint64_t weight;
    uint64_t count; /* the events that it stands for, such as objects; 0 means 1 */
    uint64_t flags; /* enum mid_jvm_event_flags */
    /* Optional: the time that a timer's signal stands for. The share of a tenth is then of that
     * time, as in mid_sampler_run(), and not of wall time. */
    uint64_t elapsed_ns;
    mid_kept kept;           /* set by the call, as is the next; 0 unless the sample is kept */
    mid_jvm_outcome outcome; /* of no meaning if the sample is in no flush */
} mid_jvm_event;

/* Signal-safe as mid_jvm_sample() is, of which it is the general form. */
MID_API mid_status mid_jvm_record(mid_jvm *jvm, mid_jvm_event *event);

/* Signal-safe. No flush that starts later has that sample. MID_E_INVALID if it is not kept now. */
MID_API mid_status mid_jvm_drop(mid_jvm *jvm, mid_kept kept);

/* ---- Flushing ---- */

/*
 * One for each distinct frame of a flush; it stays valid until that flush returns. Each text is
 * UTF-8 with no `;` and no line break, and is "" if unknown. Later versions may add fields at the
 * end.
 */
typedef struct mid_jvm_frame {
    const char *name;        /* java/lang/Thread.run, or [unknown]; or a mark such as [truncated] */
    const char *source_file; /* Thread.java */
    const char *loader;      /* its class, as in java/net/URLClassLoader; or "bootstrap" */
    uint64_t loader_serial;  /* tells the loaders of one class apart; 0 if unknown */
    uint32_t line;           /* 0 if unknown, as in a native method */
    int32_t location;        /* the bytecode index, or -1 */
    const mid_method_info *method; /* its state, and the JVM's own strings; NULL for a root mark */
    uintptr_t note; /* starts as 0. The visitor may set it, to convert each frame only once */
    /* Without MID_JVM_KINDS a method's is MID_FRAME_UNKNOWN, as a root mark's always is. JVMTI and
     * a shared binding from before version 0.5 know only MID_FRAME_NATIVE. */
    mid_frame_kind kind;
} mid_jvm_frame;

/*
 * Valid until the visitor returns.
 *
 * Whatever the outcome and the flags, the innermost method may be followed by a mark such as
 * [somewhere_in Hot.step], which is the leaf unless a stub is. The method was compiled without
 * DebugNonSafepoints, as before an attach, so the time may be that of a method inlined into it.
 * The mark has that `method` too, and the kind MID_FRAME_MAYBE_INLINED. Methods and marks together
 * are never more than max_depth + 1.
 */
typedef struct mid_jvm_stack {
    size_t size;
    mid_jvm_frame *const *frames; /* leaf first, marks included */
    size_t depth;                 /* 0 only for MID_JVM_LABEL_ONLY */
    /* Never NULL; aligned to 8 bytes, and followed by a NUL. A label that was lost has a size of 0,
     * and reads as MID_MAX_LABEL_BYTES zeros. */
    const void *label;
    size_t label_size;
    uint64_t weight, count; /* the sums over its samples */
    mid_jvm_outcome outcome;
    bool is_kept;
    /* On a virtual thread: how many of the last frames are its carrier's, with any mark at their
     * root. Otherwise 0, as always with JVMTI or a shared binding from before version 0.5. */
    size_t carrier_depth;
} mid_jvm_stack;

/*
 * Returns true if it has taken the stack. False ends the flush, and the next one gives that stack
 * and the rest. It may block, call the JVM, sample and drop, but it must return.
 */
typedef bool mid_jvm_visitor(void *context, const mid_jvm_stack *stack);

/*
 * Any thread, attached to the JVM or not; not a signal handler. It waits for another thread's
 * flush. Visits the stacks sampled since the last flush, in no order, and forgets them; then the
 * kept ones. Sampling goes on meanwhile. Two stacks may read alike, as when one class is loaded
 * twice.
 *
 * A flush that fails loses nothing: mid_samples_flush() has the statuses. Flush every few seconds
 * or minutes, since the names of sampled classes that unload are held until then.
 */
MID_API mid_status mid_jvm_flush(mid_jvm *jvm, mid_jvm_visitor *visit, void *context);

/* As mid_jvm_flush(), on the same threads, but forgets nothing: for a look at the profile so far.
 * `flags` is as in mid_samples_peek(). */
MID_API mid_status mid_jvm_peek(mid_jvm *jvm, uint64_t flags, mid_jvm_visitor *visit,
                                void *context);

/* ---- The rest ---- */

typedef struct mid_jvm_stats {
    uint64_t samples;      /* a running total, as is the next */
    uint64_t lost_samples; /* those of them that have no stack, though one was asked for */
    /* What no visitor has taken yet, kept samples aside. After the close, what that discarded. */
    uint64_t waiting_weight;
    uint64_t waiting_bytes, kept_samples, kept_bytes; /* as in mid_samples_stats */
    const char *reason;                               /* as mid_jvm_open() gives it */
    /* For their own statistics and reports, from the connect to the close; otherwise NULL. So is
     * the binding that is not in use. */
    mid_registry *registry;
    mid_hotspot *hotspot;
    mid_jvmti *jvmti;
} mid_jvm_stats;

/* Signal-safe, and works after the close too. Each counter is read on its own. */
MID_API mid_status mid_jvm_get_stats(mid_jvm *jvm, mid_jvm_stats *stats, size_t stats_size);

/*
 * A JVM thread. The mid_loader that the methods of a java.lang.ClassLoader have, for
 * mid_loader_get_info(); NULL is the bootstrap loader. MID_E_INVALID if it has defined no class.
 */
MID_API mid_status mid_jvm_loader_of(mid_jvm *jvm, jobject class_loader, mid_loader *loader);

#ifdef __cplusplus
}
#endif

#endif

/*
 * A table of samples, for a profiler of any runtime. Signal handlers add stacks of IDs, and a flush
 * gives each distinct stack with its names while sampling goes on. The table is an agent of its
 * registry: it holds the names of what unloads until that has been flushed, and then lets them go.
 *
 * methodid.h defines "signal-safe", "waiting" and how structs grow. A table works with any copy's
 * registry, but is used only with the copy of the library that made the table. The child of a fork
 * goes on with the samples so far; if a flush was running at the fork, it gets MID_E_FORKED from
 * each waiting call.
 */
#ifndef METHODID_SAMPLES_H
#define METHODID_SAMPLES_H

#include <methodid/methodid.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Limits. Past one, a call gives MID_E_LIMIT. */
#define MID_MAX_SAMPLE_DEPTH 65536u
#define MID_MAX_LABEL_BYTES 4096u
#define MID_MAX_SAMPLES_BYTES (1u << 31) /* for mid_samples_options.byte_limit */

typedef struct mid_samples mid_samples;

enum mid_samples_flags {
    /* Attach with no unload callback. That closes the gate, so no agent's names are freed. */
    MID_SAMPLES_RETAIN = 1 << 0,
};

typedef struct mid_samples_options {
    size_t size;
    const char *name; /* the agent's, for reports; copied */
    uint64_t flags;   /* enum mid_samples_flags */
    /* Room for the distinct stacks between two flushes, at about 12 bytes a frame; 0 means 64 MiB.
     * A dropped sample's stack counts until the flush too. The stacks being flushed have as much
     * again. No more samples are kept while the kept ones, at 64 bytes each, and their distinct
     * stacks take as much. All this room is mapped as needed. */
    uint64_t byte_limit;
} mid_samples_options;

/* Locking. NULL options give the defaults. The caller owns *samples. */
MID_API mid_status mid_samples_create(mid_registry *registry, const mid_samples_options *options,
                                      mid_samples **samples);

/*
 * Waiting: it waits for a flush that is running. Detaches the agent and discards what has not been
 * flushed. No other call may run or start, not even in a signal handler. Accepts NULL.
 */
MID_API mid_status mid_samples_destroy(mid_samples *samples);

/* Signal-safe. The agent to open a section with, for mid_capture() and the like. */
MID_API mid_agent mid_samples_agent(const mid_samples *samples);

/* ---- Adding ---- */

/* Names a sample that is kept. Never 0, and safe to pass when out of date or to another table. */
typedef uint64_t mid_kept;

/* Samples are merged if their IDs, locations, labels, kinds and frame kinds are equal. All of it is
 * copied. */
typedef struct mid_sample {
    size_t size;
    const mid_id *ids;        /* leaf first; 0 for an unknown method */
    const int32_t *locations; /* optional: one for each ID, as mid_line_at() takes it */
    size_t depth;             /* may be 0 */
    const void *label;        /* any bytes, such as a thread's name; zero a struct's padding */
    size_t label_size;
    uint64_t weight; /* summed: time or bytes, say */
    uint64_t count;  /* summed too: the events that it stands for; 0 means 1 */
    uint64_t kind;   /* any number */
    /* Optional. The sample is then in every flush until mid_samples_drop(), as a live object's
     * should be, and keeps its names for that long. Gets 0 after a failure. */
    mid_kept *kept;
    /* Optional: any byte for each ID, such as whether that frame is interpreted or compiled. */
    const uint8_t *frame_kinds;
} mid_sample;

/*
 * Signal-safe. Each ID must be live, as those of the calling thread's own frames are, or have been
 * captured for mid_samples_agent() in a section that is still open. Any other may be stale by the
 * flush. It opens a section of its own.
 *
 * A sample is lost with MID_E_NO_MEMORY if it is new and the table is full, and with MID_E_BUSY if
 * no reader is free. The next flush then reports its weight and count.
 */
MID_API mid_status mid_samples_add(mid_samples *samples, const mid_sample *sample);

/* Signal-safe. No flush that starts later has that sample. MID_E_INVALID if it is not kept now. */
MID_API mid_status mid_samples_drop(mid_samples *samples, mid_kept kept);

/* ---- Flushing ---- */

/* One for each distinct ID, location and kind, valid until the flush returns. Write only `note`.
 * Later versions may add fields at the end. */
typedef struct mid_sampled_frame {
    const mid_method_info *method; /* a copy, without the handle and the line table */
    mid_id id;
    int32_t location; /* -1 if the sample had none */
    uint32_t line;    /* 0 if none is known */
    uintptr_t note;   /* starts as 0. The visitor may set it, to convert each frame only once */
    uint8_t kind;     /* from mid_sample.frame_kinds; 0 if the sample had none */
} mid_sampled_frame;

/* Valid until the visitor returns. */
typedef struct mid_sampled_stack {
    size_t size;
    mid_sampled_frame *const *frames; /* leaf first */
    size_t depth;
    const void *label; /* never NULL; aligned to 8 bytes, and followed by a NUL */
    size_t label_size;
    uint64_t weight, count, kind;
    /* MID_OK, or else this stands for all samples that mid_samples_add() lost with that status. It
     * then has no frames, and its label is MID_MAX_LABEL_BYTES zeros with a `label_size` of 0. */
    mid_status loss;
    bool is_kept;
} mid_sampled_stack;

/*
 * Returns true if it has taken the stack. False ends the flush, and the next one gives that stack
 * and the rest. It runs in no section and may block or call the runtime, but it must return.
 */
typedef bool mid_samples_visitor(void *context, const mid_sampled_stack *stack);

/*
 * Waiting: it waits for the sections that are open, and for another thread's flush. Visits the
 * stacks added since the last flush, in no order, and forgets them; then the kept ones.
 *
 * A flush that fails loses nothing. The next one goes on from there, also among the kept stacks,
 * and may then give one stack in two parts. Until one succeeds, the table holds the name of every
 * sampled method that unloads.
 * MID_E_PENDING if the visitor stopped it; MID_E_TIMEOUT if a section stayed open, or no reader was
 * free, for five seconds; MID_E_NO_MEMORY; MID_E_IN_CALLBACK from the visitor.
 */
MID_API mid_status mid_samples_flush(mid_samples *samples, mid_samples_visitor *visit,
                                     void *context);

enum mid_peek_flags {
    /* Leave out what any caller's earlier peek has given; the kept samples still come whole. So
     * a sole peeker can follow the table at the cost of what is new. A flush gives the peeked
     * samples too: after any flush, even a failed one, start again with `flags` of 0. */
    MID_PEEK_NEW = 1 << 0,
};

/* Waiting, for another thread's flush. Visits as a flush does, but forgets nothing. `flags` is 0,
 * for all that the table has, or of enum mid_peek_flags. A sample's weight may come one peek before
 * its count. */
MID_API mid_status mid_samples_peek(mid_samples *samples, uint64_t flags,
                                    mid_samples_visitor *visit, void *context);

typedef struct mid_samples_stats {
    uint64_t added, lost;   /* running totals of calls of mid_samples_add() */
    uint64_t kept;          /* and not yet dropped */
    uint64_t waiting_bytes; /* of the stacks that wait for a flush */
    uint64_t kept_bytes;
} mid_samples_stats;

/* Signal-safe. Each counter is read on its own. */
MID_API mid_status mid_samples_get_stats(const mid_samples *samples, mid_samples_stats *stats,
                                         size_t stats_size);

#ifdef __cplusplus
}
#endif

#endif

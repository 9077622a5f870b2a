/* Where the samplers put their samples: IDs only, in one of two tables or with a live object. */
#ifndef AGENT_RECORDER_H
#define AGENT_RECORDER_H

#include "base/table.h"
#include "options.h"
#include "sampling/live_objects.h"
#include "sampling/thread_names.h"

#include <methodid/hotspot.h>

enum loss {
    LOSS_NO_JAVA_FRAME,
    LOSS_GC_ACTIVE,
    LOSS_NOT_WALKABLE,
    LOSS_DEOPTIMIZING,
    LOSS_THREAD_EXITING,
    LOSS_BETWEEN_TICKS,
    LOSS_BACKED_OFF,
    LOSS_NO_TIMER,
    LOSS_NO_SIGNAL,
    LOSS_NO_IDENTITY,
    LOSS_BUSY,
    LOSS_NO_MEMORY,
    LOSS_KINDS,
    LOSS_NONE = LOSS_KINDS,
};

extern const char *const loss_names[LOSS_KINDS];

struct recorder {
    const struct options *options;
    mid_registry *registry;
    mid_agent agent;
    mid_hotspot *hotspot; /* or else the next two */
    mid_jvmti *binding;
    jvmtiEnv *call_trace_events;

    struct table tables[2];
    atomic_uint active_table;
    mid_ticket spare_ticket;
    bool spare_is_full;

    struct live_objects live;
    struct thread_names thread_names;

    /* Totals of samples. One stack counts for as many as the intervals of CPU time it stands for.
     */
    _Atomic uint64_t in_stacks, in_jvm, lost[LOSS_KINDS];
    _Atomic uint64_t stacks;
    _Atomic uint64_t skipped; /* moments without a stack, whose weight other stacks have */
};

/* Makes the tables. Destroy it even if that fails; `jni` may be NULL if nothing was recorded. */
bool recorder_create(struct recorder *recorder, const struct options *options);
void recorder_destroy(struct recorder *recorder, JNIEnv *jni);

/* Lets the samplers in. There is one recorder at a time. */
void recorder_open(struct recorder *recorder);

/* Shuts them out and waits for those inside. False if it gave up waiting. */
bool recorder_close(void);

/* Signal-safe, as are the next four. NULL when shut out, and then there is nothing to leave. */
struct recorder *recorder_enter(void);
void recorder_leave(void);

/* Call it inside the read section that captured the IDs. False if it is counted as lost. */
bool recorder_store(struct recorder *recorder, const struct sample *sample);

/* CPU time outside Java code. The sample has no IDs. */
void recorder_store_of_jvm(struct recorder *recorder, const struct sample *sample);

/* Counts a sample that has no stack. CPU time is also kept, as a frame such as [gc_active]. */
void recorder_lose(struct recorder *recorder, enum loss loss, const struct sample *sample);

/*
 * Hands over all samples so far, while sampling goes on, and forgets all but those of live objects.
 * One caller at a time.
 */
mid_status recorder_flush(struct recorder *recorder, sample_consumer *consume, void *context);

/* The same, but it forgets and releases nothing. It offers live objects whatever their age. */
mid_status recorder_peek(struct recorder *recorder, sample_consumer *consume, void *context);

size_t recorder_bytes(const struct recorder *recorder);

#endif

/* Where the samplers put their samples: IDs only, in one of two tables. */
#ifndef AGENT_RECORDER_H
#define AGENT_RECORDER_H

#include "options.h"
#include "table.h"

#include <methodid/hotspot.h>
#include <methodid/jvmti.h>

#define MAX_DEPTH 2048
/* A sampler asks for one frame more than it keeps, to learn whether there are more. */
#define WALK_DEPTH (MAX_DEPTH + 1)
#define NO_LOCATION UINT32_MAX
#define THREAD_NAME_BYTES 224

enum loss {
    LOSS_OVERRUN,
    LOSS_NO_JAVA_FRAME,
    LOSS_GC_ACTIVE,
    LOSS_NOT_WALKABLE,
    LOSS_DEOPTIMIZING,
    LOSS_THREAD_EXITING,
    LOSS_BUSY,
    LOSS_NO_MEMORY,
    LOSS_KINDS,
    LOSS_NONE = LOSS_KINDS,
};

extern const char *const loss_names[LOSS_KINDS];

struct sample {
    const char *thread_name;   /* "" without the `threads` option */
    pid_t tid;                 /* filled in by the recorder; 0 without that option */
    const char *leaf;          /* a frame above the methods, or "" */
    const mid_id *ids;         /* leaf first */
    const uint32_t *locations; /* a bytecode index for each ID, or NULL */
    size_t depth;
    bool callers_are_in_heap; /* those of a virtual thread, which are missing */
    uint64_t weight;
};

/* The JVM gives a negative location for a native method, or where it knows none. */
static inline uint32_t location_of(jlocation location)
{
    return location < 0 ? NO_LOCATION : (uint32_t)location;
}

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

    _Atomic uint64_t stored, lost[LOSS_KINDS];
};

/* Lets the samplers in. There is one recorder at a time. */
void recorder_open(struct recorder *recorder);

/* Shuts them out and waits for those inside. False if it gave up waiting. */
bool recorder_close(void);

/* Signal-safe, as are the next four. NULL when shut out, and then there is nothing to leave. */
struct recorder *recorder_enter(void);
void recorder_leave(void);

/* Call it inside the read section that captured the IDs. */
void recorder_store(struct recorder *recorder, const struct sample *sample);

/* A stack that could not be walked: it is counted, and is a frame such as [gc_active]. */
void recorder_store_failure(struct recorder *recorder, const char *thread_name, enum loss loss);

void recorder_lose(struct recorder *recorder, enum loss loss, uint64_t samples);

/* The IDs resolve until it returns. After a failure, the next flush offers the sample again. */
typedef mid_status sample_consumer(void *context, const struct sample *sample);

/* Hands over, and forgets, all samples so far, while sampling goes on. One caller at a time. */
mid_status recorder_flush(struct recorder *recorder, sample_consumer *consume, void *context);

#endif

/* Where the samplers put their samples: the library's front door, and the agent's own counts. */
#ifndef AGENT_RECORDER_H
#define AGENT_RECORDER_H

#include "options.h"
#include "sampling/live_objects.h"
#include "sampling/sample.h"
#include "sampling/thread_names.h"

#include <stdatomic.h>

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
    mid_jvm *jvm;
    mid_registry *registry;
    struct live_objects live;
    struct thread_names thread_names;

    /* Totals of samples. A stack counts once for each interval of CPU time that it stands for. */
    _Atomic uint64_t in_stacks, in_jvm, lost[LOSS_KINDS];
    _Atomic uint64_t stacks;
    _Atomic uint64_t skipped; /* moments without a stack, whose weight other stacks have */
};

/* Destroy it in any case. `jni` may be NULL if nothing was recorded. */
void recorder_init(struct recorder *recorder, const struct options *options);
void recorder_destroy(struct recorder *recorder, JNIEnv *jni);

/* Opens the library's front door, in Agent_OnLoad or from VMInit on. Says why if it fails. */
bool recorder_connect(struct recorder *recorder, JavaVM *vm);

/* From VMInit on, when the library has tried to connect. Says what is wrong, or less than asked. */
bool recorder_check_connection(struct recorder *recorder);

/* Lets the samplers in. There is one recorder at a time. */
void recorder_open(struct recorder *recorder);

/* Shuts them out and waits for those inside. False if it gave up waiting. */
bool recorder_close(void);

/* Signal-safe, as is all below. NULL when shut out, and then there is nothing to leave. */
struct recorder *recorder_enter(void);
void recorder_leave(void);

/* mid_jvm_record() with the sample's label and weight. The caller has set the rest of `event`. */
mid_status recorder_record(struct recorder *recorder, const struct sample *sample,
                           mid_jvm_event *event);

/* CPU time outside Java code. */
void recorder_store_of_jvm(struct recorder *recorder, const struct sample *sample);

/* Counts a sample that has no stack. CPU time is also kept, as a frame such as [no_timer]. */
void recorder_lose(struct recorder *recorder, enum loss loss, const struct sample *sample);

/* LOSS_NONE if a sample with that outcome has all the stack that there was to be had. */
enum loss recorder_loss_of(const struct recorder *recorder, mid_jvm_outcome outcome);

mid_jvm_stats recorder_stats(const struct recorder *recorder);

#endif

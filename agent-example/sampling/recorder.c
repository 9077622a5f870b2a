#include "sampling/recorder.h"

#include "base/hot.h"
#include "base/message.h"

#include <alloca.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WAIT_MS 5000

/* Under ulimit -v the JVM plans for nearly all of it. A block takes about 400 bytes. */
#define ADDRESS_SPACE_PER_BLOCK ((rlim_t)400 * 64)

const char *const loss_names[LOSS_KINDS] = {
    [LOSS_NO_JAVA_FRAME] = "[no_Java_frame]",
    [LOSS_GC_ACTIVE] = "[gc_active]",
    [LOSS_NOT_WALKABLE] = "[not_walkable]",
    [LOSS_DEOPTIMIZING] = "[deoptimizing]",
    [LOSS_THREAD_EXITING] = "[thread_exiting]",
    [LOSS_BETWEEN_TICKS] = "[between_ticks]",
    [LOSS_BACKED_OFF] = "[backed_off]",
    [LOSS_NO_TIMER] = "[no_timer]",
    [LOSS_NO_SIGNAL] = "[no_signal]",
    [LOSS_NO_IDENTITY] = "[no_identity]",
    [LOSS_BUSY] = "[busy]",
    [LOSS_NO_MEMORY] = "[no_memory]",
};

/* Static, since a signal or an event can arrive at any time after its recorder has gone. */
static _Atomic(struct recorder *) open_recorder;
static atomic_uint samplers_inside;

void recorder_init(struct recorder *recorder, const struct options *options)
{
    recorder->options = options;
    thread_names_init(&recorder->thread_names, options->memory_limit);
}

void recorder_destroy(struct recorder *recorder, JNIEnv *jni)
{
    live_objects_sweep(&recorder->live, recorder->jvm, jni, true);
    const mid_status status = mid_jvm_close(recorder->jvm, WAIT_MS);
    if (status != MID_OK)
        say("cannot free the registry: %s", mid_status_text(status));
    thread_names_destroy(&recorder->thread_names);
}

static mid_registry_options own_registry(const struct options *options)
{
    struct rlimit address_space;
    getrlimit(RLIMIT_AS, &address_space);
    const rlim_t blocks = address_space.rlim_cur / ADDRESS_SPACE_PER_BLOCK;
    return (mid_registry_options){
        .size = sizeof(mid_registry_options),
        .flags =
            (options->retain ? 0 : MID_RECLAIM) | (options->provoke_stale ? MID_PROVOKE_STALE : 0),
        .held_bytes_limit = options->held_limit,
        .max_blocks = blocks < MID_MAX_BLOCKS ? (uint32_t)blocks : 0,
    };
}

static bool fail_to_connect(const struct options *options, const char *reason)
{
    return fail("cannot %s: %s",
                options->walker == WALKER_HOTSPOT ? "use walker=hotspot" : "connect to the JVM",
                reason);
}

bool recorder_connect(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    const mid_registry_options registry = own_registry(options);
    const mid_jvm_options wanted = {
        .size = sizeof wanted,
        .name = "methodid-agent",
        .flags = (options->lines ? 0 : MID_JVM_NO_LINES) |
                 (options->records_kinds ? MID_JVM_KINDS : 0) |
                 (options->alloc_bytes ? MID_JVM_NO_SIGNALS : 0) |
                 (options->shared && options->retain ? MID_JVM_RETAIN : 0) |
                 (options->walker == WALKER_HOTSPOT ? MID_JVM_ONLY_HOTSPOT : 0) |
                 (options->walker == WALKER_JVMTI ? MID_JVM_ONLY_JVMTI : 0),
        .name_flags = (options->signatures ? MID_JVMTI_NAME_SIGNATURE : 0) |
                      (options->normalize ? MID_JVMTI_NAME_NORMALIZE : 0),
        .max_depth = (uint32_t)options->max_depth,
        .byte_limit = options->memory_limit,
        .own_registry = options->shared ? NULL : &registry,
    };
    const char *reason;
    return mid_jvm_open(vm, &wanted, &recorder->jvm, &reason) == MID_OK ||
           fail_to_connect(options, reason);
}

bool recorder_check_connection(struct recorder *recorder)
{
    const mid_jvm_stats stats = recorder_stats(recorder);
    recorder->registry = stats.registry;
    if (!stats.registry)
        return fail_to_connect(recorder->options, stats.reason);
    if (stats.reason)
        say("%s%s",
            stats.jvmti ? "using walker=jvmti, which costs more and loses more stacks: " : "",
            stats.reason);
    if (stats.jvmti && recorder->options->annotates)
        say("with walker=jvmti, ann marks only native methods");
    return true;
}

void recorder_open(struct recorder *recorder)
{
    atomic_store_explicit(&open_recorder, recorder, memory_order_seq_cst);
}

bool recorder_close(void)
{
    /* Pairs with recorder_enter(): either this sees the sampler, or the sampler sees NULL. */
    atomic_store_explicit(&open_recorder, NULL, memory_order_seq_cst);
    for (int waited_ms = 0; waited_ms < WAIT_MS; waited_ms++) {
        if (atomic_load_explicit(&samplers_inside, memory_order_seq_cst) == 0)
            return true;
        usleep(1000);
    }
    return false;
}

IN_HANDLER struct recorder *recorder_enter(void)
{
    /* First, or samplers that keep coming would keep the close waiting for a count of 0. */
    if (!atomic_load_explicit(&open_recorder, memory_order_relaxed))
        return NULL;
    atomic_fetch_add_explicit(&samplers_inside, 1, memory_order_seq_cst);
    struct recorder *recorder = atomic_load_explicit(&open_recorder, memory_order_seq_cst);
    if (!recorder)
        recorder_leave();
    return recorder;
}

IN_HANDLER void recorder_leave(void)
{
    atomic_fetch_sub_explicit(&samplers_inside, 1, memory_order_release);
}

static void count(const struct recorder *recorder, _Atomic uint64_t *total,
                  const struct sample *sample)
{
    const uint64_t samples = recorder->options->alloc_bytes ? 1 : sample->weight;
    atomic_fetch_add_explicit(total, samples, memory_order_relaxed);
}

IN_HANDLER enum loss recorder_loss_of(const struct recorder *recorder, mid_jvm_outcome outcome)
{
    if (__builtin_expect(outcome == MID_JVM_WHOLE, true)) /* spares the switch's table */
        return LOSS_NONE;
    switch (outcome) {
    case MID_JVM_LABEL_ONLY:
    case MID_JVM_TRUNCATED:
    case MID_JVM_CALLERS_IN_HEAP:
        return LOSS_NONE;
    case MID_JVM_NO_JAVA_FRAME:
        return recorder->options->alloc_bytes ? LOSS_NONE : LOSS_NO_JAVA_FRAME;
    case MID_JVM_NOT_JAVA_THREAD: /* only Java threads are sampled */
        return LOSS_THREAD_EXITING;
    case MID_JVM_GC_ACTIVE:
        return LOSS_GC_ACTIVE;
    case MID_JVM_DEOPTIMIZING:
        return LOSS_DEOPTIMIZING;
    case MID_JVM_BUSY:
        return LOSS_BUSY;
    case MID_JVM_NO_MEMORY:
        return LOSS_NO_MEMORY;
    default:
        return LOSS_NOT_WALKABLE;
    }
}

/* Counts the sample under `total`, unless the library has lost it. */
static IN_HANDLER mid_status record(struct recorder *recorder, const struct sample *sample,
                                    mid_jvm_event *event, _Atomic uint64_t *total)
{
    event->label_size =
        sizeof(struct label) + strlen(sample->thread_name) + strlen(sample->leaf) + 2;
    struct label *label = alloca(event->label_size);
    *label =
        (struct label){sample->tid, sample->thread_label, sample->is_of_jvm, sample->collections};
    stpcpy(stpcpy(label->texts, sample->thread_name) + 1, sample->leaf);
    event->size = sizeof *event;
    event->label = label;
    event->weight = sample->weight;
    const mid_status status = mid_jvm_record(recorder->jvm, event);
    const enum loss loss = recorder_loss_of(recorder, event->outcome);
    if (status != MID_E_PENDING)
        count(recorder, loss == LOSS_NONE ? total : &recorder->lost[loss], sample);
    event->label = NULL;
    return status;
}

IN_HANDLER mid_status recorder_record(struct recorder *recorder, const struct sample *sample,
                                      mid_jvm_event *event)
{
    const mid_status status = record(recorder, sample, event, &recorder->in_stacks);
    if (recorder_loss_of(recorder, event->outcome) == LOSS_NONE)
        atomic_fetch_add_explicit(&recorder->stacks, 1, memory_order_relaxed);
    return status;
}

void recorder_store_of_jvm(struct recorder *recorder, const struct sample *sample)
{
    struct sample of_jvm = *sample;
    of_jvm.is_of_jvm = true;
    if (sample->weight)
        record(recorder, &of_jvm, &(mid_jvm_event){.flags = MID_JVM_EVENT_NO_STACK},
               &recorder->in_jvm);
}

void recorder_lose(struct recorder *recorder, enum loss loss, const struct sample *sample)
{
    struct sample cause = *sample;
    cause.leaf = loss_names[loss];
    if (recorder->options->alloc_bytes)
        count(recorder, &recorder->lost[loss], sample);
    else if (sample->weight)
        record(recorder, &cause, &(mid_jvm_event){.flags = MID_JVM_EVENT_NO_STACK},
               &recorder->lost[loss]);
}

mid_jvm_stats recorder_stats(const struct recorder *recorder)
{
    mid_jvm_stats stats = {.samples = 0};
    mid_jvm_get_stats(recorder->jvm, &stats, sizeof stats);
    return stats;
}

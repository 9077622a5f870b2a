/*
 * The front door: a table of samples, a sampler and a binding, used through their public calls.
 *
 * 1. Every call uses the parts only between entering and leaving `users`, which the close waits
 *    for. The struct itself is never freed.
 * 2. The parts are set before `state` is MID_OK, and do not change until the close.
 * 3. Each sample that passes its checks goes into the table, or into a tally of `unlabelled`, or
 *    is counted by the table as lost. A flush offers all three.
 */
#ifndef MIDP_PROFILER_H
#define MIDP_PROFILER_H

#include "base/tally.h"
#include "base/turn.h"
#include "jvm/common/users.h"
#include "jvm/profiler/call_trace.h"

#include <methodid/jvm.h>
#include <methodid/sampler.h>

#define OUTCOMES (MID_JVM_NO_MEMORY + 1)
#define FIRST_LOSS MID_JVM_NOT_JAVA_THREAD
#define FIRST_UNLABELLED MID_JVM_STARTING

struct mid_jvm {
    /* What each sample uses comes first, so that it is in few cache lines. */
    _Alignas(CACHE_LINE) struct users users;
    _Atomic mid_status state; /* MID_E_PENDING until the connect, then its result */
    uint32_t max_depth;
    uint64_t flags;
    mid_sampler *sampler; /* NULL with MID_JVM_NO_SIGNALS */
    mid_samples *samples;
    mid_registry *registry;
    mid_agent agent;
    mid_hotspot *hotspot; /* or else `jvmti` */
    bool binding_is_old;  /* a shared `hotspot` from before version 0.5, which knows no kinds */
    _Atomic uint64_t sample_count, lost_count, waiting_weight;

    mid_jvmti *jvmti;
    struct call_trace call_trace;
    struct tally unlabelled[OUTCOMES - FIRST_UNLABELLED];
    struct turn turn; /* to flush */
    uint32_t name_flags;
    const char *_Atomic reason;

    JavaVM *vm;
    jvmtiEnv *environment;
    bool is_shared;
    mid_registry_options own_registry;
    uint64_t byte_limit;
    char name[MID_MAX_AGENT_NAME_BYTES + 1];
};

static inline mid_status state_of(const mid_jvm *jvm)
{
    /* Pairs with finish_connecting(), so that MID_OK shows the parts. */
    return atomic_load_explicit(&jvm->state, memory_order_acquire);
}

/* Whether a walk gives kinds, and perhaps a stub. */
static inline bool walks_with_kinds(const mid_jvm *jvm)
{
    return jvm->flags & MID_JVM_KINDS && jvm->hotspot && !jvm->binding_is_old;
}

#endif

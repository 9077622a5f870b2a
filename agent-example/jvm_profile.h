/* Gathers the JVM's flushed samples into a profile, and counts them for the summary. */
#ifndef AGENT_JVM_PROFILE_H
#define AGENT_JVM_PROFILE_H

#include "loaders.h"
#include "sampling/recorder.h"
#include "writing/profile.h"

struct jvm_profile {
    struct profile content;
    struct recorder *recorder;
    struct table loaders; /* a mid_loader -> the weight of the stacks that have a frame of it */
    struct jvm_profile
        *preview;             /* kept between drafts, so that each adds only new samples; or NULL */
    bool has_garbage;         /* a preview of `live`, for which nothing was collected */
    bool lacks_source_files;  /* a preview in a format that has none */
    bool flush_has_stopped;   /* the last one failed, so the next goes on from there */
    uint32_t last_collection; /* with `live`: younger objects are left out, as in garbage.h */

    /* Running totals, weighted as the samples are. */
    struct totals {
        uint64_t frames_by_state[MID_STALE + 1];
        uint64_t stacks_by_worst_state[MID_STALE + 1]; /* the worst is unknown, the best live */
        uint64_t truncated, without_callers, inexact, dropped;
    } totals;

    uint32_t loaders_in_stack[MAX_PROFILE_DEPTH];
};

/* `profile` is zeroed. Clearing frees all that it has. */
void jvm_profile_init(struct jvm_profile *profile, struct recorder *recorder);
void jvm_profile_clear(struct jvm_profile *profile);

/* Adds what the recorder has. */
mid_status jvm_profile_flush(struct jvm_profile *profile);

/* What the profile would be after a flush, or NULL. Valid until jvm_profile_end_preview(). */
struct profile *jvm_profile_preview(struct jvm_profile *profile);

/* Frees the preview, unless the next one can be made by adding to it. */
void jvm_profile_end_preview(struct jvm_profile *profile);

size_t jvm_profile_bytes(const struct jvm_profile *profile);

/* From 0 to 1. */
double jvm_profile_share_of(const struct jvm_profile *profile, mid_loader loader);

#endif

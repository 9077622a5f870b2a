/* Samples with their IDs resolved to names, and equal stacks merged: the content of a file. */
#ifndef AGENT_PROFILE_H
#define AGENT_PROFILE_H

#include "recorder.h"

#include <stdio.h>

/* Beside its methods, a stack may have a thread, the mark of a cut and a leaf. */
#define MAX_PROFILE_DEPTH (MAX_DEPTH + 3)

struct profile {
    const struct recorder *recorder;
    struct table names;  /* frame name -> how often its method was unloaded when resolved */
    struct table stacks; /* offsets in `names`, root first -> weight */

    /* Running totals, weighted as the samples are. */
    uint64_t frames[MID_STALE + 1]; /* by mid_state */
    uint64_t truncated, without_callers, dropped;

    char frame_name[MID_JVMTI_MAX_FRAME_BYTES + sizeof ":4294967295"];
};

bool profile_create(struct profile *profile, const struct recorder *recorder);
void profile_destroy(struct profile *profile);
void profile_clear(struct profile *profile);

sample_consumer profile_add;

/* The caller checks the stream for errors. */
void profile_write_collapsed(const struct profile *profile, FILE *out);
void profile_write_flamegraph(const struct profile *profile, FILE *out);

#endif

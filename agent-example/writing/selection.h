/* The stacks of a profile that go into one file, and the formats that they can be written in. */
#ifndef AGENT_SELECTION_H
#define AGENT_SELECTION_H

#include "writing/output.h"
#include "writing/profile.h"

#include <stdio.h>

struct selection {
    struct profile *profile;
    const struct entry **stacks; /* give it to free() */
    size_t count;
    uint64_t left_out; /* the weight of the others */
    uint64_t scale;    /* from a weight to the unit */
    const char *unit;
};

/*
 * Writes to an open output in the file's format, after include=, exclude= and `total`, and commits
 * or discards that. Says what is wrong before it fails. `left_out` gets the weight of the rest.
 */
bool write_selection(struct profile *profile, const struct file_options *file,
                     struct output *output, uint64_t *left_out);

/* Each fails with errno set. The caller also checks the stream for errors. */
bool write_collapsed(const struct selection *selection, FILE *out);
bool write_flamegraph(const struct selection *selection, FILE *out);
bool write_pprof(const struct selection *selection, FILE *out);

#endif

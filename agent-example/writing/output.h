/* Files that appear whole or not at all. Each function says what is wrong before it fails. */
#ifndef AGENT_OUTPUT_H
#define AGENT_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

enum output_kind {
    OUTPUT_FILE,     /* written beside its place, and renamed */
    OUTPUT_IN_PLACE, /* the file behind a descriptor: added to */
    OUTPUT_PIPE,     /* or a device: written to memory, and then passed on */
};

struct output {
    FILE *stream;
    enum output_kind kind;
    char name[PATH_MAX];        /* what the pattern gave */
    char path[PATH_MAX];        /* the same; for a file that exists, with its links resolved */
    const char *pattern_if_new; /* NULL if the file existed at the open */
    unsigned number;            /* the one that file_name_choose() settled on */
    char temporary[PATH_MAX + 32];
    char *bytes; /* for a pipe */
    size_t size;
    bool pipe_stays_open; /* the caller sets it if more files follow */
};

/* Could the file be written now? Leaves it as it is. `kind` is optional. */
bool output_check(const char *pattern, unsigned number, enum output_kind *kind);

/* Follow a successful open with one of the other two. `draft` is as for file_name_choose(). */
bool output_open(struct output *output, const char *pattern, const char *draft, unsigned number);
bool output_commit(struct output *output);
void output_discard(struct output *output);

#endif

/* Files that appear whole or not at all. Each function says what is wrong before it fails. */
#ifndef AGENT_OUTPUT_H
#define AGENT_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    char path[PATH_MAX];
    const char *pattern_if_new;    /* NULL if the file existed at the open */
    unsigned number;               /* the one that file_name_choose() settled on */
    char temporary[PATH_MAX + 32]; /* "" for a device, which is written in place */
};

/* Could the file be written now? Leaves it as it is. */
bool output_check(const char *pattern, unsigned number);

/* Follow a successful open with one of the other two. */
bool output_open(struct output *output, const char *pattern, unsigned number);
bool output_commit(struct output *output);
void output_discard(struct output *output);

#endif

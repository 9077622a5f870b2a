/* What the agent knows of a sample beside its stack, and the label that carries it to the flush. */
#ifndef AGENT_SAMPLE_H
#define AGENT_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sample {
    pid_t tid;               /* 0 without the `threads` option */
    uint32_t thread_label;   /* for thread_names.h, or 0 if the name is whole */
    const char *thread_name; /* not yet printable; "" without that option */
    const char *leaf;        /* a frame above the methods, or "" */
    bool is_of_jvm;          /* and not of Java code */
    uint32_t collections;    /* with `live`: how many of garbage.h's had begun */
    uint64_t weight;         /* intervals of CPU time, or bytes */
};

/* It has no padding, which would keep equal samples apart. */
struct label {
    pid_t tid;
    uint32_t thread_label, is_of_jvm, collections;
    char texts[]; /* the thread's name and the leaf, each with its NUL */
};

#endif

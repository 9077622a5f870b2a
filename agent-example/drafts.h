/*
 * When to write a draft: the profile so far, under the name that the finished one will have. It is
 * what remains if the process ends with no notice, as by SIGKILL or -XX:+ExitOnOutOfMemoryError.
 */
#ifndef AGENT_DRAFTS_H
#define AGENT_DRAFTS_H

#include "options.h"
#include "writing/output.h"

struct drafts {
    uint64_t due_ns; /* 0 if there are none to come */
    bool are_urgent; /* the JVM is set to end abruptly, so they are worth any cost */
    uint64_t start_ns, start_cpu_ns, failures;
    char path[PATH_MAX];      /* as the pattern gave it; "" while there is no draft */
    char real_path[PATH_MAX]; /* with its links resolved */
};

/* Says so if they are needed, but cannot be had. */
void drafts_plan(struct drafts *drafts, const struct options *options, enum output_kind kind,
                 bool at_launch, bool ends_abruptly);

/* Once a second. True if one is due: write it, and call the next with its output or NULL. */
bool drafts_begin(struct drafts *drafts);
void drafts_end(struct drafts *drafts, const struct output *written);

/* After any other profile was written. If that has all the draft's samples, the draft goes. */
void drafts_note_file(struct drafts *drafts, const struct output *written, bool supersedes);

#endif

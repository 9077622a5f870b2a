/*
 * When and where to write a draft: the profile so far. It is what remains if the process ends with
 * no notice, as by SIGKILL or -XX:+ExitOnOutOfMemoryError.
 */
#ifndef AGENT_DRAFTS_H
#define AGENT_DRAFTS_H

#include "options.h"
#include "writing/output.h"

#include <sys/stat.h>

struct drafts {
    uint64_t due_ns; /* 0 if the session has no drafts */
    bool are_urgent; /* the JVM is set to end abruptly, so cost does not delay a draft */
    uint64_t start_ns, start_cpu_ns, failures;

    /* The one file that a draft may replace: the last draft, or what the profile will replace. */
    char name[PATH_MAX]; /* "" for none */
    struct stat file;
    bool stands_for_older_file; /* and so is never removed */
};

/* Says so if drafts are needed, but the file cannot have any. */
void drafts_plan(struct drafts *drafts, const struct options *options, enum output_kind kind,
                 bool at_launch, bool ends_abruptly);

/* The name of that one file; "" if there is none, or something else has that name now. */
const char *drafts_own_file(struct drafts *drafts);

/*
 * At least once a second. True if a draft is due: write `file`, with `number` as the least for %n,
 * and then call drafts_end() with the output, or with NULL after a failure.
 */
bool drafts_begin(struct drafts *drafts, const struct options *options, unsigned number,
                  struct file_options *file);
void drafts_end(struct drafts *drafts, const struct output *written);

/* After a finished profile that has all the draft's samples. Removes the draft, if it is left. */
void drafts_supersede(struct drafts *drafts);

#endif

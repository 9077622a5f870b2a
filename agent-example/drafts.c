#include "drafts.h"

#include "base/message.h"
#include "base/nanoseconds.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Every fourth of the calls, which come once a second. */
#define PERIOD_NS (3500 * NS_PER_MS)

/* A large profile gets fewer, so that they take a 500th of one core. */
#define REST_PER_COST 500

#define MOST_DOUBLINGS 10

void drafts_plan(struct drafts *drafts, const struct options *options, enum output_kind kind,
                 bool at_launch, bool ends_abruptly)
{
    /* With these two, a script may well take a file as soon as it appears. */
    const bool is_awaited = options->loop_ns || options->timeout_ns;
    /* After an attach it is usual to name the file only at the stop. */
    const bool is_wanted = !is_awaited && (at_launch || options->names_file);
    drafts->are_urgent = ends_abruptly;
    if (kind == OUTPUT_FILE && (ends_abruptly || is_wanted))
        drafts->due_ns = now_ns() + (ends_abruptly ? 0 : PERIOD_NS);
    else if (ends_abruptly && !options->loop_ns)
        say("an OutOfMemoryError will end this JVM before it can write to %s: name a file, or use "
            "loop=",
            options->file.name);
}

bool drafts_begin(struct drafts *drafts)
{
    drafts->start_ns = now_ns();
    drafts->start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return drafts->due_ns && drafts->start_ns >= drafts->due_ns;
}

static void remove_unless_replaced(struct drafts *drafts, const struct output *written)
{
    if (*drafts->path && strcmp(drafts->path, written->name) != 0 &&
        strcmp(drafts->real_path, written->path) != 0)
        unlink(drafts->real_path);
    *drafts->path = '\0';
}

void drafts_end(struct drafts *drafts, const struct output *written)
{
    if (written) {
        remove_unless_replaced(drafts, written);
        memcpy(drafts->path, written->name, sizeof drafts->path);
        if (!realpath(written->path, drafts->real_path))
            *drafts->path = '\0';
    }
    /* Each failure has had its line, and a full disk should not fill the log too. */
    drafts->failures = written ? 0 : drafts->failures + (drafts->failures < MOST_DOUBLINGS);
    const uint64_t period_ns = PERIOD_NS << drafts->failures;
    const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - drafts->start_cpu_ns;
    const uint64_t rest_ns = drafts->are_urgent ? 0 : cost_ns * REST_PER_COST;
    drafts->due_ns = drafts->start_ns + (rest_ns > period_ns ? rest_ns : period_ns);
}

void drafts_note_file(struct drafts *drafts, const struct output *written, bool supersedes)
{
    const bool has_replaced = *drafts->path && strcmp(drafts->real_path, written->path) == 0;
    if (!supersedes && !has_replaced)
        return;
    remove_unless_replaced(drafts, written);
    /* The file that a dump has been asked for stays as it is, unless all else would be lost. */
    if (!drafts->are_urgent)
        drafts->due_ns = 0;
}

#include "drafts.h"

#include "base/message.h"
#include "base/nanoseconds.h"
#include "writing/file_name.h"

#include <string.h>
#include <unistd.h>

#define SUFFIX ".draft"

/* drafts_begin() is called once a second, so this makes every fourth call due. */
#define PERIOD_NS (3500 * NS_PER_MS)

/* A large profile gets fewer drafts, so that they take a 500th of one core. */
#define REST_PER_COST 500

#define MOST_DOUBLINGS 10

/* With loop= or timeout=, a script may well take each file as soon as it appears. */
static bool files_are_awaited(const struct options *options)
{
    return options->loop_ns || options->timeout_ns;
}

static void own(struct drafts *drafts, const char *name)
{
    snprintf(drafts->name, sizeof drafts->name, "%s", stat(name, &drafts->file) == 0 ? name : "");
}

void drafts_plan(struct drafts *drafts, const struct options *options, enum output_kind kind,
                 bool at_launch, bool ends_abruptly)
{
    /* After an attach it is usual to name the file only at the stop. */
    const bool is_wanted = !files_are_awaited(options) && (at_launch || options->names_file);
    drafts->are_urgent = ends_abruptly;
    if (kind == OUTPUT_FILE && (ends_abruptly || is_wanted))
        drafts->due_ns = now_ns() + (ends_abruptly ? 0 : PERIOD_NS);
    else if (ends_abruptly && !options->loop_ns)
        say("an OutOfMemoryError will end this JVM before it can write to %s: name a file, or use "
            "loop=",
            options->file.name);
    /* Or the last run's profile would pass for that of a run which has ended as it was set to. */
    if (ends_abruptly && at_launch && !files_are_awaited(options)) {
        own(drafts, options->file.name);
        drafts->stands_for_older_file = *drafts->name;
    }
}

const char *drafts_own_file(struct drafts *drafts)
{
    struct stat now;
    const struct stat *then = &drafts->file;
    if (stat(drafts->name, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino ||
        now.st_mtim.tv_nsec != then->st_mtim.tv_nsec) {
        *drafts->name = '\0';
        drafts->stands_for_older_file = false;
    }
    return drafts->name;
}

bool drafts_begin(struct drafts *drafts, const struct options *options, unsigned number,
                  struct file_options *file)
{
    drafts->start_ns = now_ns();
    if (!drafts->due_ns || drafts->start_ns < drafts->due_ns)
        return false;
    drafts->start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    *file = options->file;
    file->format = format_of(file);
    char name[PATH_MAX];
    const char *own_file = drafts_own_file(drafts);
    const bool name_is_free = file_name_choose(file->name, own_file, &number, name) &&
                              (strcmp(name, own_file) == 0 || access(name, F_OK) != 0);
    if (name_is_free && !files_are_awaited(options))
        return true;
    const size_t length = strlen(file->name);
    return snprintf(file->name + length, sizeof file->name - length, SUFFIX) <
           (int)(sizeof file->name - length);
}

void drafts_supersede(struct drafts *drafts)
{
    if (*drafts_own_file(drafts) && !drafts->stands_for_older_file)
        unlink(drafts->name);
}

void drafts_end(struct drafts *drafts, const struct output *written)
{
    if (written) {
        if (strcmp(drafts->name, written->name) != 0)
            drafts_supersede(drafts);
        own(drafts, written->name);
    }
    /* Each failure has had its line, and a full disk should not fill the log too. */
    drafts->failures = written ? 0 : drafts->failures + (drafts->failures < MOST_DOUBLINGS);
    const uint64_t period_ns = PERIOD_NS << drafts->failures;
    const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - drafts->start_cpu_ns;
    const uint64_t rest_ns = cost_ns * REST_PER_COST;
    const uint64_t sooner_ns = rest_ns < period_ns ? rest_ns : period_ns;
    const uint64_t later_ns = rest_ns < period_ns ? period_ns : rest_ns;
    drafts->due_ns = drafts->start_ns + (drafts->are_urgent && written ? sooner_ns : later_ns);
}

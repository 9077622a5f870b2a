/* What a session writes: its profiles, and at the end the report. */
#include "session.h"

#include "advice.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "writing/file_name.h"
#include "writing/json.h"
#include "writing/pipe.h"
#include "writing/selection.h"

#include <methodid/diagnostics.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The least %n of the next file. It outlasts a session, so that the next goes on from there. */
static unsigned file_number;

bool session_check_files(const struct options *options, enum output_kind *kind)
{
    const char *name = options->file.name;
    if (!output_check(name, file_number, kind) ||
        (*options->report && !output_check(options->report, file_number, NULL)))
        return false;
    const bool names_differ = file_name_varies(name);
    if (*kind == OUTPUT_FILE && !names_differ && strcmp(name, options->report) == 0)
        return fail("report= needs a name of its own, or the report would replace the profile");
    if (options->loop_ns && *kind == OUTPUT_PIPE && format_of(&options->file) != FORMAT_COLLAPSED)
        return fail(
            "loop= into a pipe needs collapsed stacks: other files cannot follow each other");
    if (options->loop_ns && *kind != OUTPUT_PIPE && !file_name_suits_a_loop(name))
        return false;
    advise_on_file(options, &options->file);
    return true;
}

static bool write_file(struct session *session, struct profile *profile,
                       const struct file_options *file, struct output *output)
{
    if (!output_open(output, file->name, drafts_own_file(&session->drafts), file_number))
        return false;
    output->pipe_stays_open =
        session->options.loop_ns && strcmp(file->name, session->options.file.name) == 0;
    return write_selection(profile, file, output, &session->filtered_out);
}

static bool write_profile(struct session *session, const struct file_options *file,
                          bool is_in_series, bool is_last)
{
    struct output output;
    if (!write_file(session, &session->profile.content, file, &output))
        return false;
    if (is_in_series || !session->options.loop_ns)
        file_number = output.number + 1;
    if (is_in_series || is_last)
        drafts_supersede(&session->drafts);
    return true;
}

void session_write_draft(struct session *session)
{
    struct file_options file;
    if (!drafts_begin(&session->drafts, &session->options, file_number, &file))
        return;
    struct output output;
    struct profile *preview = jvm_profile_preview(&session->profile);
    const bool written = preview ? write_file(session, preview, &file, &output)
                                 : fail("cannot write a draft of the profile: out of memory");
    jvm_profile_end_preview(&session->profile);
    drafts_end(&session->drafts, written ? &output : NULL);
}

bool session_pipe_is_backed_up(const struct session *session)
{
    char path[PATH_MAX];
    unsigned number = file_number;
    return session->output_kind == OUTPUT_PIPE &&
           file_name_choose(session->options.file.name, "", &number, path) &&
           pipe_is_backed_up(path);
}

bool session_flush(struct session *session)
{
    struct jvm_profile *profile = &session->profile;
    const mid_jvm_stats samples = recorder_stats(&session->recorder);
    const mid_status status = jvm_profile_flush(profile);
    session->peak_table_bytes =
        samples.waiting_bytes + samples.kept_bytes + jvm_profile_bytes(profile);
    return status == MID_OK || fail("cannot collect the samples: %s", mid_status_text(status));
}

/* JSON without its closing brace, to be freed; or NULL. */
static char *take_retention_report(mid_registry *registry)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    const mid_status status =
        stream ? mid_report_write(registry, MID_REPORT_JSON, stream) : MID_E_NO_MEMORY;
    if (stream && fclose(stream) == 0 && status == MID_OK) {
        char *end = strrchr(text, '}');
        end[end[-1] == '\n' ? -1 : 0] = '\0';
        return text;
    }
    say("cannot write the report: %s", mid_status_text(status ? status : MID_E_NO_MEMORY));
    free(text);
    return NULL;
}

/* Whole numbers only: in the JVM's locale, printf() may write a comma for a point. */
static void write_loader(const struct loader *loader, FILE *out)
{
    const unsigned millionths = (unsigned)(loader->share * 1e6);
    fputs("\n    {\"class\": ", out);
    write_json_string(loader->class_name, out);
    fprintf(out,
            ", \"serial\": %" PRIu64 ", \"age_ms\": %" PRIu64 ", \"classes\": %" PRIu64
            ", \"share\": %u.%06u}",
            loader->serial, loader->age_ns / NS_PER_MS, loader->classes, millionths / 1000000,
            millionths % 1000000);
}

static void write_report(const char *pattern, unsigned number, const char *retention,
                         const struct loader_list *list)
{
    struct output output;
    if (!output_open(&output, pattern, "", number))
        return;
    fprintf(output.stream, "%s,\n  \"live_loaders\": %s", retention, list->is_known ? "[" : "null");
    for (size_t i = 0; i < list->count; i++) {
        fputs(i > 0 ? "," : "", output.stream);
        write_loader(&list->loaders[i], output.stream);
    }
    fputs(list->is_known ? "\n  ]\n}\n" : "\n}\n", output.stream);
    output_commit(&output);
}

static struct loader_list list_loaders(const struct session *session, JNIEnv *jni)
{
    struct loader_list list;
    loaders_list(&session->recorder, session->jvmti, jni, &list);
    for (size_t i = 0; i < list.count; i++)
        list.loaders[i].share = jvm_profile_share_of(&session->profile, list.loaders[i].id);
    loaders_sort(&list);
    return list;
}

bool session_write(struct session *session, JNIEnv *jni, const struct file_options *given,
                   bool is_last)
{
    const struct options *options = &session->options;
    const struct file_options file = file_options_merge(given, &options->file);
    const bool is_in_series = strcmp(file.name, options->file.name) == 0;
    if (!is_in_series)
        advise_on_file(options, &file);
    /* Before the flush, which releases the holds that the report is there to show. */
    char *retention =
        is_last && *options->report ? take_retention_report(session->recorder.registry) : NULL;
    const unsigned report_number = file_number;
    /* Flushed even if the file then fails, so that the registry need not hold the names. */
    const bool written =
        session_flush(session) && write_profile(session, &file, is_in_series, is_last);

    const bool summarizes = !file.quiet && (is_last || (written && options->verbose));
    struct loader_list loaders = {.count = 0};
    if (retention || (summarizes && jni))
        loaders = list_loaders(session, jni);
    if (retention)
        write_report(options->report, report_number, retention, &loaders);
    if (summarizes)
        session_summarize(session, &loaders);
    free(loaders.loaders);
    free(retention);
    if (written && is_in_series && options->loop_ns)
        jvm_profile_clear(&session->profile);
    return written;
}

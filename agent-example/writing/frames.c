#include "writing/frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SHOWN_THREAD_NAME_BYTES 224

struct pending_frame {
    struct profile *profile;
    struct frame frame;
    bool is_incomplete;
};

static uint32_t add_string(struct pending_frame *pending, const char *text)
{
    const uint32_t offset = table_intern_bytes(&pending->profile->strings, text, strlen(text) + 1);
    pending->is_incomplete |= !offset;
    return offset;
}

static uint32_t add_frame(const struct pending_frame *pending)
{
    return pending->is_incomplete ? 0
                                  : table_intern_bytes(&pending->profile->frames, &pending->frame,
                                                       sizeof pending->frame);
}

/* With its package's directory, as tools look for it. */
static uint32_t add_source_file(struct pending_frame *pending, const mid_method_info *info)
{
    char *path = pending->profile->text;
    mid_jvmti_text(info->class_name, path, MID_JVMTI_MAX_FRAME_BYTES);
    char *end = strrchr(path, '/');
    /* Before JDK 15, a slash also starts an anonymous class's number. */
    if (end && end[1] >= '0' && end[1] <= '9')
        end = memrchr(path, '/', (size_t)(end - path));
    end = end ? end + 1 : path;
    mid_jvmti_text(info->source_file, end, MID_JVMTI_MAX_FRAME_BYTES - (size_t)(end - path));
    return add_string(pending, path);
}

uint32_t frame_of_method(struct profile *profile, const mid_method_info *info, uint32_t location)
{
    const struct options *options = profile->recorder->options;
    struct pending_frame pending = {profile, {.kind = info->state}, false};
    struct frame *frame = &pending.frame;
    if (*info->source_file)
        frame->file = add_source_file(&pending, info);
    struct loader loader;
    if (options->tells_loaders_apart &&
        loader_describe(profile->recorder->registry, info->loader, info->loader_name, &loader))
        frame->loader = add_string(&pending, loader.mark);
    frame->line = location == NO_LOCATION ? 0 : mid_line_at(info, location);

    char *text = profile->text, mark[sizeof " []" + LOADER_MARK_BYTES] = "";
    if (options->marks_loaders && frame->loader)
        sprintf(mark, " [%s]", loader.mark);
    mid_jvmti_frame_name(info,
                         (options->signatures ? MID_JVMTI_NAME_SIGNATURE : 0) |
                             (options->normalize ? MID_JVMTI_NAME_NORMALIZE : 0),
                         text, MID_JVMTI_MAX_FRAME_BYTES);
    char *end = text + strlen(text);
    frame->name = add_string(&pending, text);
    sprintf(end, "%s", mark);
    frame->function = *mark ? add_string(&pending, text) : frame->name;
    if (frame->line)
        sprintf(end, ":%" PRIu32 "%s", frame->line, mark);
    frame->label = frame->line ? add_string(&pending, text) : frame->function;
    return add_frame(&pending);
}

uint32_t frame_of_thread(struct profile *profile, const struct sample *sample)
{
    char whole[THREAD_NAME_BYTES], name[SHOWN_THREAD_NAME_BYTES];
    thread_names_find(&profile->recorder->thread_names, sample->thread_label, sample->thread_name,
                      whole);
    mid_jvmti_text(whole, name, sizeof name);
    struct pending_frame pending = {
        profile, {.kind = FRAME_THREAD, .line = (uint32_t)sample->tid}, false};
    pending.frame.name = add_string(&pending, name);
    sprintf(profile->text, "[%s tid=%d]", name, sample->tid);
    pending.frame.label = add_string(&pending, profile->text);
    sprintf(profile->text, "[%s]", name);
    pending.frame.function = sample->is_of_jvm ? add_string(&pending, profile->text) : 0;
    return add_frame(&pending);
}

uint32_t frame_of_text(struct profile *profile, const char *text)
{
    struct pending_frame pending = {profile, {.kind = FRAME_OTHER}, false};
    pending.frame.label = pending.frame.function = pending.frame.name = add_string(&pending, text);
    return add_frame(&pending);
}

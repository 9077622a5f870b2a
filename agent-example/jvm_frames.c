#include "jvm_frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SHOWN_THREAD_NAME_BYTES 224

/* As async-profiler's. It has _[j] for a native method too, once that has a compiled wrapper. */
static const char *const suffixes[MID_FRAME_STUB + 1] = {
    [MID_FRAME_INTERPRETED] = "_[0]", [MID_FRAME_C1] = "_[1]",     [MID_FRAME_C2] = "_[j]",
    [MID_FRAME_INLINED] = "_[i]",     [MID_FRAME_NATIVE] = "_[j]",
};

_Static_assert((int)EXECUTION_STUB == MID_FRAME_STUB && (int)EXECUTION_INLINED == MID_FRAME_INLINED,
               "a frame's execution is its kind");
_Static_assert(MAX_FRAME_TEXT_BYTES >=
                   MID_JVMTI_MAX_FRAME_BYTES + sizeof ":4294967295 []_[j]" + LOADER_MARK_BYTES,
               "any frame can be spelled");

/* With its package's directory, as tools look for it. */
static uint32_t add_source_file(struct pending_frame *pending, const mid_jvm_frame *given)
{
    char *path = pending->profile->text;
    mid_jvmti_text(given->method->class_name, path, MID_JVMTI_MAX_FRAME_BYTES);
    char *end = strrchr(path, '/');
    /* Before JDK 15, a slash also starts an anonymous class's number. */
    if (end && end[1] >= '0' && end[1] <= '9')
        end = memrchr(path, '/', (size_t)(end - path));
    end = end ? end + 1 : path;
    stpcpy(end, given->source_file);
    return profile_add_string(pending, path);
}

uint32_t frame_of_method(struct jvm_profile *profile, const mid_jvm_frame *given)
{
    const struct options *options = profile->recorder->options;
    struct pending_frame pending = {
        &profile->content, {.kind = given->method->state, .line = given->line}, false};
    struct frame *frame = &pending.frame;
    frame->execution = given->kind <= MID_FRAME_STUB ? given->kind : MID_FRAME_UNKNOWN;
    if (*given->source_file && !profile->lacks_source_files)
        frame->file = add_source_file(&pending, given);
    char loader[LOADER_MARK_BYTES], mark[sizeof " []" + LOADER_MARK_BYTES] = "";
    if (options->tells_loaders_apart && given->loader_serial &&
        !loader_is_the_jdks(given->loader)) {
        loader_spell_mark(given->loader, given->loader_serial, loader);
        frame->loader = profile_add_string(&pending, loader);
        if (options->marks_loaders)
            sprintf(mark, " [%s]", loader);
    }
    char *text = profile->content.text, *end = stpcpy(text, given->name);
    frame->name = profile_add_string(&pending, text);
    stpcpy(end, mark);
    frame->function = *mark ? profile_add_string(&pending, text) : frame->name;
    if (frame->line)
        sprintf(end, ":%" PRIu32 "%s", frame->line, mark);
    frame->label = frame->line ? profile_add_string(&pending, text) : frame->function;
    if (options->annotates && suffixes[frame->execution]) {
        stpcpy(text + strlen(text), suffixes[frame->execution]);
        frame->annotated = profile_add_string(&pending, text);
    }
    return profile_add_frame(&pending);
}

uint32_t frame_of_thread(struct jvm_profile *profile, const struct label *label)
{
    char whole[THREAD_NAME_BYTES], name[SHOWN_THREAD_NAME_BYTES];
    thread_names_find(&profile->recorder->thread_names, label->thread_label, label->texts, whole);
    mid_jvmti_text(whole, name, sizeof name);
    struct pending_frame pending = {
        &profile->content, {.kind = FRAME_THREAD, .line = (uint32_t)label->tid}, false};
    pending.frame.name = profile_add_string(&pending, name);
    sprintf(profile->content.text, "[%s tid=%d]", name, label->tid);
    pending.frame.label = profile_add_string(&pending, profile->content.text);
    sprintf(profile->content.text, "[%s]", name);
    pending.frame.function =
        label->is_of_jvm ? profile_add_string(&pending, profile->content.text) : 0;
    return profile_add_frame(&pending);
}

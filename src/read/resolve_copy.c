/* Resolving into the caller's buffer. Signal-safe. */
#include "base/sized.h"
#include "read/view.h"

struct buffer {
    char *next;
    size_t left;
    bool truncated;
};

static void copy_string(struct buffer *buffer, const char **string)
{
    size_t length = strlen(*string);
    if (length > 0 && length >= buffer->left) {
        buffer->truncated = true;
        length = buffer->left > 0 ? buffer->left - 1 : 0;
    }
    if (length == 0) {
        *string = "";
        return;
    }
    memcpy(buffer->next, *string, length);
    buffer->next[length] = '\0';
    *string = buffer->next;
    buffer->next += length + 1;
    buffer->left -= length + 1;
}

static void copy_lines(struct buffer *buffer, mid_method_info *info)
{
    if (info->line_count == 0)
        return;
    size_t padding = -(uintptr_t)buffer->next % _Alignof(mid_line);
    size_t size = info->line_count * sizeof(mid_line);
    if (padding + size <= buffer->left) {
        info->lines = memcpy(buffer->next + padding, info->lines, size);
        return;
    }
    buffer->truncated = true;
    info->lines = NULL;
    info->line_count = 0;
}

mid_status midp_resolve_copy(struct view *view, mid_id id, char *buffer, size_t buffer_size,
                             mid_method_info *info, size_t info_size)
{
    if (!buffer || !info || !IS_SIZE_OF(mid_method_info, info_size))
        return MID_E_ARGUMENT;
    mid_section section;
    mid_method_info ours;
    mid_status begun = midp_read_begin(view, MID_NO_AGENT, &section);
    mid_status status = mid_resolve(&section, id, &ours, sizeof ours);
    if (status == MID_OK) {
        struct buffer space = {buffer, buffer_size, false};
        ours.handle = 0;
        copy_string(&space, &ours.name);
        copy_string(&space, &ours.class_name);
        copy_string(&space, &ours.signature);
        copy_string(&space, &ours.source_file);
        copy_string(&space, &ours.loader_name);
        copy_lines(&space, &ours);
        status = space.truncated ? MID_E_TRUNCATED : MID_OK;
    }
    mid_read_end(&section);
    sized_copy(info, info_size, &ours, sizeof ours);
    return begun == MID_OK ? status : begun;
}

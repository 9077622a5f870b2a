#include "runtime/symbols.h"

#include "read/layout.h"

bool midp_measure_name(const char *name, size_t *length)
{
    *length = name ? strnlen(name, MID_MAX_NAME_BYTES + 1) : 0;
    return *length <= MID_MAX_NAME_BYTES;
}

char *midp_copy_name(char *to, const char *name)
{
    return stpcpy(to, name ? name : "") + 1;
}

static mid_status check_method(const mid_method_def *method, size_t *text_length)
{
    if (method->handle == 0 || (method->line_count > 0 && !method->lines))
        return MID_E_ARGUMENT;
    size_t name_length, signature_length;
    if (!midp_measure_name(method->name, &name_length) ||
        !midp_measure_name(method->signature, &signature_length))
        return MID_E_LIMIT;
    *text_length = name_length + signature_length;
    return MID_OK;
}

mid_status midp_symbols_measure(struct method_list methods, size_t *symbols_size,
                                size_t *lines_size)
{
    if (methods.count > MID_MAX_BLOCK_METHODS)
        return MID_E_LIMIT;
    if (methods.count > 0 && !methods.first)
        return MID_E_ARGUMENT;

    size_t text_bytes = 0, line_bytes = 0;
    bool any_modifiers = false;
    for (size_t i = 0; i < methods.count; i++) {
        mid_method_def method;
        size_t text_length;
        mid_status status =
            SIZED_READ(mid_method_def, &method, callers_method(methods, i), methods.stride);
        if (status == MID_OK)
            status = check_method(&method, &text_length);
        if (status != MID_OK)
            return status;
        text_bytes += text_length + (method.modifiers > UINT16_MAX ? sizeof(uint16_t) : 0);
        line_bytes += method.line_count * sizeof(mid_line);
        any_modifiers |= method.modifiers != 0;
        if (text_bytes > MID_MAX_BLOCK_BYTES || line_bytes > MID_MAX_BLOCK_BYTES)
            return MID_E_LIMIT;
    }
    size_t fixed_bytes = methods.count * (sizeof(struct symbol) + 2 * sizeof(""));
    *symbols_size = text_bytes > 0 || any_modifiers ? fixed_bytes + text_bytes : 0;
    *lines_size = line_bytes > 0 ? lines_header_size(methods.count) + line_bytes : 0;
    return MID_OK;
}

void midp_symbols_copy(struct method_list methods, void *symbols)
{
    struct symbol *entries = symbols;
    char *name = (char *)&entries[methods.count];
    for (size_t i = 0; i < methods.count; i++) {
        const mid_method_def method = method_at(methods, i);
        uint16_t high_modifiers = method.modifiers >> 16;
        if (high_modifiers)
            name = mempcpy(name, &high_modifiers, sizeof high_modifiers);
        char *signature = midp_copy_name(name, method.name);
        entries[i] = (struct symbol){
            .name_at = (uint32_t)(name - (char *)symbols),
            .name_length = (uint16_t)(signature - name - 1),
            .has_high_modifiers = high_modifiers != 0,
            .low_modifiers = (uint16_t)method.modifiers,
        };
        name = midp_copy_name(signature, method.signature);
    }
}

void midp_lines_copy(struct method_list methods, void *lines)
{
    uint32_t *starts = lines;
    mid_line *entries = (mid_line *)&starts[methods.count + 1];
    starts[0] = 0;
    for (size_t i = 0; i < methods.count; i++) {
        const mid_method_def method = method_at(methods, i);
        if (method.line_count > 0)
            memcpy(&entries[starts[i]], method.lines, method.line_count * sizeof *entries);
        starts[i + 1] = starts[i] + method.line_count;
    }
}

#include "runtime/symbols.h"

#include "base/hot.h"
#include "read/layout.h"

IN_REGISTERING bool midp_measure_name(const char *name, size_t *length)
{
    *length = name ? strnlen(name, MID_MAX_NAME_BYTES + 1) : 0;
    return *length <= MID_MAX_NAME_BYTES;
}

char *midp_copy_name(char *to, const char *name)
{
    return stpcpy(to, name ? name : "") + 1;
}

/* A quarter of the JDK's methods repeat a signature of their class, mostly a recent one. */
#define RECENT_SIGNATURES 16

struct signature {
    const char *text;
    uint32_t length, at;
};

struct recent_signatures {
    size_t count;
    struct signature ring[RECENT_SIGNATURES];
};

/* Where an equal one is; or else where this one is to be. */
static uint32_t place_signature(struct recent_signatures *recent, struct signature signature)
{
    for (size_t i = 0; i < recent->count && i < RECENT_SIGNATURES; i++) {
        const struct signature *earlier = &recent->ring[i];
        if (earlier->length == signature.length &&
            memcmp(earlier->text, signature.text, signature.length) == 0)
            return earlier->at;
    }
    recent->ring[recent->count++ % RECENT_SIGNATURES] = signature;
    return signature.at;
}

/* Lays a method's strings out at *end, and moves that on. */
static struct wide_symbol place_method(struct recent_signatures *recent,
                                       const mid_method_def *method, size_t name_length,
                                       size_t signature_length, size_t *end)
{
    const struct signature signature = {method->signature ? method->signature : "",
                                        (uint32_t)signature_length,
                                        (uint32_t)(*end + name_length + 1)};
    const struct wide_symbol symbol = {(uint32_t)*end, place_signature(recent, signature),
                                       method->modifiers, method->word};
    *end = signature.at + (symbol.signature_at == signature.at ? signature_length + 1 : 0);
    return symbol;
}

IN_REGISTERING mid_status midp_symbols_measure(struct method_list methods, size_t *symbols_size,
                                               bool *is_wide, size_t *lines_size)
{
    if (methods.count > MID_MAX_BLOCK_METHODS)
        return MID_E_LIMIT;
    if (methods.count > 0 && !methods.first)
        return MID_E_ARGUMENT;

    struct recent_signatures recent;
    recent.count = 0;
    size_t text_bytes = 0, stored_bytes = 0, line_bytes = 0;
    uint32_t all_modifiers = 0;
    bool has_words = false;
    for (size_t i = 0; i < methods.count; i++) {
        mid_method_def method;
        size_t name_length, signature_length;
        mid_status status =
            SIZED_READ(mid_method_def, &method, callers_method(methods, i), methods.stride);
        if (status != MID_OK)
            return status;
        if (method.handle == 0 || (method.line_count > 0 && !method.lines))
            return MID_E_ARGUMENT;
        if (!midp_measure_name(method.name, &name_length) ||
            !midp_measure_name(method.signature, &signature_length))
            return MID_E_LIMIT;
        place_method(&recent, &method, name_length, signature_length, &stored_bytes);
        text_bytes += name_length + signature_length;
        line_bytes += method.line_count * sizeof(mid_line);
        all_modifiers |= method.modifiers;
        has_words |= method.word != 0;
        if (text_bytes > MID_MAX_BLOCK_BYTES || line_bytes > MID_MAX_BLOCK_BYTES)
            return MID_E_LIMIT;
    }
    *is_wide = has_words || all_modifiers > UINT16_MAX ||
               methods.count * sizeof(struct narrow_symbol) + stored_bytes > UINT16_MAX;
    *symbols_size = text_bytes > 0 || all_modifiers || has_words
                        ? methods.count * symbol_size(*is_wide) + stored_bytes
                        : 0;
    *lines_size = line_bytes > 0 ? lines_header_size(methods.count) + line_bytes : 0;
    return MID_OK;
}

void midp_symbols_copy(struct method_list methods, bool is_wide, void *symbols)
{
    struct recent_signatures recent;
    recent.count = 0;
    size_t end = methods.count * symbol_size(is_wide);
    for (size_t i = 0; i < methods.count; i++) {
        const mid_method_def method = method_at(methods, i);
        char *name = (char *)symbols + end, *after_name = midp_copy_name(name, method.name);
        const struct wide_symbol symbol =
            place_method(&recent, &method, (size_t)(after_name - name) - 1,
                         method.signature ? strlen(method.signature) : 0, &end);
        if (symbol.signature_at > symbol.name_at)
            midp_copy_name(after_name, method.signature);
        if (is_wide)
            ((struct wide_symbol *)symbols)[i] = symbol;
        else
            ((struct narrow_symbol *)symbols)[i] =
                (struct narrow_symbol){(uint16_t)symbol.name_at, (uint16_t)symbol.signature_at,
                                       (uint16_t)symbol.modifiers};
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

#include "hotspot/method.h"

#include <string.h>

#define TAG_UTF8 1
#define HAS_LINES 1
#define METHOD_MODIFIERS 0x1DFF
#define LONG_FORM 0xFF

/* A hidden class's symbol ends in "+0x" and its address, where JVMTI writes ".0x". */
#define ADDRESS_MARK "+0x"
#define MOST_ADDRESS_DIGITS 16

static inline struct range symbol_at(const struct layout *layout, uintptr_t symbol)
{
    return (struct range){symbol + layout->symbol.body, peek16(symbol + layout->symbol.length)};
}

/* Empty unless the pool has a string at that index. */
static inline struct range pool_string(const struct layout *layout, uintptr_t pool, uint16_t index)
{
    if (index >= peek32(pool + layout->pool.length) ||
        peek8(peek(pool + layout->pool.tags) + layout->pool.first_tag + index) != TAG_UTF8)
        return (struct range){0, 0};
    return symbol_at(layout, peek_slot(pool + layout->pool.size, index));
}

static inline struct range source_file(const struct layout *layout, uintptr_t pool, uintptr_t klass)
{
    if (layout->pool.source_file_index != NO_FIELD)
        return pool_string(layout, pool, peek16(pool + layout->pool.source_file_index));
    return pool_string(layout, peek(klass + layout->klass.pool),
                       peek16(klass + layout->klass.source_file_index));
}

bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
                      struct method *method)
{
    uintptr_t body = could_be_pointer(address) ? peek(address + layout->method.const_method) : 0;
    uintptr_t pool = could_be_pointer(body) ? peek(body + layout->const_method.pool) : 0;
    uintptr_t klass = could_be_pointer(pool) ? peek(pool + layout->pool.holder) : 0;
    if (!could_be_pointer(klass))
        return false;
    method->name = pool_string(layout, pool, peek16(body + layout->const_method.name_index));
    method->signature =
        pool_string(layout, pool, peek16(body + layout->const_method.signature_index));
    method->class_name = symbol_at(layout, peek(klass + layout->klass.name));
    method->source_file = source_file(layout, pool, klass);
    method->loader_data = peek(klass + layout->klass.loader_data);
    method->modifiers = peek16(address + layout->method.access_flags) & METHOD_MODIFIERS;
    method->lines = 0;
    if (with_lines && peek8(body + layout->const_method.flags) & HAS_LINES)
        method->lines =
            body + layout->const_method.size + peek16(body + layout->const_method.code_size);
    return method->name.size > 0 && method->class_name.size > 0 && method->signature.size > 0 &&
           peek8(method->signature.start) == '(';
}

static inline uint32_t read_signed(const struct layout *layout, uintptr_t *at)
{
    uint32_t zigzag = read_number(layout, at);
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* Each entry is a difference from the one before. False at the end. */
static inline bool read_line(const struct layout *layout, uintptr_t *at, mid_line *line)
{
    uint8_t byte = *at ? peek8((*at)++) : 0;
    line->location += byte == LONG_FORM ? read_signed(layout, at) : byte >> 3U;
    line->line += byte == LONG_FORM ? read_signed(layout, at) : byte & 7U;
    return byte != 0;
}

static bool lines_match(const struct layout *layout, uintptr_t at, const mid_method_info *info)
{
    mid_line line = {0, 0};
    for (const mid_line *ours = info->lines; ours != info->lines + info->line_count; ours++) {
        if (!read_line(layout, &at, &line) || line.location != ours->location ||
            line.line != ours->line)
            return false;
    }
    return !read_line(layout, &at, &line);
}

static inline bool starts_with(const char *text, struct range symbol)
{
    return peek_equal((uintptr_t)text, symbol.start, symbol.size);
}

/* No symbol has a NUL, so a text that starts with one is at least as long. */
static inline bool text_matches(const char *text, struct range symbol)
{
    return starts_with(text, symbol) && peek8((uintptr_t)text + symbol.size) == '\0';
}

static bool is_hex_digit(uint8_t byte)
{
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
}

/* Where the '+' of a hidden class's name is; or 0. */
static size_t find_address_mark(const struct layout *layout, struct range name)
{
    const size_t mark_size = strlen(ADDRESS_MARK);
    size_t digits = 0;
    while (digits < MOST_ADDRESS_DIGITS && digits + mark_size < name.size &&
           is_hex_digit(peek8(name.start + name.size - 1 - digits)))
        digits++;
    if (!layout->hidden_names_have_address || digits < MOST_ADDRESS_DIGITS / 2)
        return 0;
    size_t at = name.size - digits - mark_size;
    return peek_equal(name.start + at, (uintptr_t)ADDRESS_MARK "\0\0\0\0", mark_size) ? at : 0;
}

static bool class_name_matches(const struct layout *layout, const char *text, struct range name,
                               const char *suffix)
{
    if (*suffix)
        return starts_with(text, name) &&
               peek_equal((uintptr_t)text + name.size, (uintptr_t)suffix, strlen(suffix) + 1);
    if (text_matches(text, name))
        return true;
    size_t mark = find_address_mark(layout, name);
    return mark > 0 && starts_with(text, (struct range){name.start, mark}) &&
           peek8((uintptr_t)text + mark) == '.' &&
           text_matches(text + mark + 1,
                        (struct range){name.start + mark + 1, name.size - mark - 1});
}

bool midp_method_matches(const struct layout *layout, const struct method *method,
                         const char *class_suffix, const mid_method_info *info)
{
    return info->modifiers == method->modifiers && text_matches(info->name, method->name) &&
           text_matches(info->signature, method->signature) &&
           class_name_matches(layout, info->class_name, method->class_name, class_suffix) &&
           text_matches(info->source_file, method->source_file) &&
           lines_match(layout, method->lines, info);
}

struct space {
    char *next, *end;
};

static char *copy_symbol(struct space *space, struct range symbol, const char *suffix)
{
    char *text = space->next;
    size_t suffix_size = strlen(suffix) + 1;
    if (symbol.size + suffix_size > (size_t)(space->end - text) ||
        !peek_bytes(text, symbol.start, symbol.size))
        return NULL;
    memcpy(text + symbol.size, suffix, suffix_size);
    space->next += symbol.size + suffix_size;
    return text;
}

static bool copy_lines(const struct layout *layout, uintptr_t at, struct space *space,
                       mid_sighting *sighting)
{
    mid_line line = {0, 0}, *lines = (mid_line *)space->next;
    sighting->lines = lines;
    sighting->line_count = 0;
    for (; read_line(layout, &at, &line); space->next += sizeof line) {
        if ((size_t)(space->end - space->next) < sizeof line)
            return false;
        lines[sighting->line_count++] = line;
    }
    return true;
}

bool midp_method_copy(const struct layout *layout, const struct method *method,
                      const char *class_suffix, void *buffer, size_t size, mid_sighting *sighting)
{
    struct space space = {buffer, (char *)buffer + size};
    if (!copy_lines(layout, method->lines, &space, sighting))
        return false;
    char *class_name = copy_symbol(&space, method->class_name, class_suffix);
    size_t mark = find_address_mark(layout, method->class_name);
    if (class_name && mark > 0)
        class_name[mark] = '.';
    sighting->class_name = class_name;
    sighting->name = copy_symbol(&space, method->name, "");
    sighting->signature = copy_symbol(&space, method->signature, "");
    sighting->source_file = copy_symbol(&space, method->source_file, "");
    sighting->modifiers = method->modifiers;
    return class_name && sighting->name && sighting->signature && sighting->source_file;
}

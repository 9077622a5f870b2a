#include "hotspot/method.h"

#include <string.h>

#define METHOD_MODIFIERS 0x1DFF
#define LONG_FORM 0xFF

/* A hidden class's symbol ends in "+0x" and its address, where JVMTI writes ".0x". */
#define ADDRESS_MARK "+0x"
#define MOST_ADDRESS_DIGITS 16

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

/* With the byte that ends them. */
static struct range measure_lines(const struct layout *layout, uintptr_t start)
{
    uintptr_t end = start;
    mid_line line = {0, 0};
    for (int count = 0; count <= MOST_LINES && read_line(layout, &end, &line);)
        count++;
    return (struct range){start, end - start};
}

bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
                      struct method *method)
{
    struct method_place place;
    if (!find_method(layout, address, &place))
        return false;
    method->name =
        pool_string(layout, place.pool, peek16(place.body + layout->const_method.name_index));
    method->signature =
        pool_string(layout, place.pool, peek16(place.body + layout->const_method.signature_index));
    if (method->name.size == 0 || method->signature.size == 0 ||
        peek8(method->signature.start) != '(')
        return false;
    method->marks = marks_of(layout, &place);
    method->class_name = symbol_at(layout, method->marks.class_name);
    method->source_file = source_file_of(layout, &place);
    method->lines = measure_lines(layout, with_lines ? lines_of(layout, &place) : 0);
    method->modifiers = peek16(address + layout->method.access_flags) & METHOD_MODIFIERS;
    return method->class_name.size > 0;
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
    if (!copy_lines(layout, method->lines.start, &space, sighting))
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

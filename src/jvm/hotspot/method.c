#include "jvm/hotspot/method.h"

#include "base/hot.h"

#include <string.h>

#define METHOD_MODIFIERS 0x1DFF
#define LONG_FORM 0xFF

/* A hidden class's symbol ends in "+0x" and its address, where JVMTI writes ".0x". */
#define ADDRESS_MARK "+0x"
#define MOST_ADDRESS_DIGITS 16

static struct range symbol_at(const struct layout *layout, uintptr_t symbol)
{
    return (struct range){symbol + layout->symbol.body, peek16(symbol + layout->symbol.length)};
}

/* Empty unless the pool has a string at that index. */
static IN_SIGHTING struct range pool_string(const struct layout *layout, uintptr_t pool,
                                            uint16_t index)
{
    if (index >= peek32(pool + layout->pool.length) ||
        peek8(peek(pool + layout->pool.tags) + layout->pool.first_tag + index) != TAG_UTF8)
        return (struct range){0, 0};
    return symbol_at(layout, pool_slot(layout, pool, index));
}

/*
 * Before JDK 15 only the class has the index, which is its newest version's. A redefinition adds a
 * new name at the end of the pool, so an old version's pool then has none there.
 */
static struct range source_file_of(const struct layout *layout, const struct method_place *place)
{
    const uintptr_t index = layout->pool.source_file_index != NO_FIELD
                                ? place->pool + layout->pool.source_file_index
                                : place->klass + layout->klass.source_file_index;
    return pool_string(layout, place->pool, peek16(index));
}

/* The address of the line table, which follows the bytecode; or 0 if there is none. */
static uintptr_t lines_of(const struct layout *layout, const struct method_place *place)
{
    const uintptr_t body = place->body;
    if (!(peek8(body + layout->const_method.flags) & HAS_LINES))
        return 0;
    return body + layout->const_method.size + peek16(body + layout->const_method.code_size);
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

size_t midp_method_size(const struct layout *layout, const struct method *method)
{
    size_t line_count = 0;
    mid_line line = {0, 0};
    for (uintptr_t at = method->lines; line_count < MOST_LINES && read_line(layout, &at, &line);)
        line_count++;
    return line_count * sizeof line + method->class_name.size + method->name.size +
           method->signature.size + method->source_file.size + SPARE_NAME_BYTES;
}

IN_SIGHTING bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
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
    method->lines = with_lines ? lines_of(layout, &place) : 0;
    method->modifiers = peek16(address + layout->method.access_flags) & METHOD_MODIFIERS;
    return method->class_name.size > 0;
}

/* -1 for any other byte. */
static int hex_digit(uint8_t byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

/* Where the '+' of a hidden class's name is; or 0. */
static size_t find_address_mark(const struct layout *layout, const struct method *method)
{
    const struct range name = method->class_name;
    const size_t mark_size = strlen(ADDRESS_MARK);
    size_t digits = 0;
    uintptr_t address = 0;
    for (int digit; digits < MOST_ADDRESS_DIGITS && digits + mark_size < name.size &&
                    (digit = hex_digit(peek8(name.start + name.size - 1 - digits))) >= 0;)
        address |= (uintptr_t)digit << 4 * digits++;
    /* An ordinary class may have such a name too. In the CDS archive the address is made up. */
    const bool is_archived =
        digits >= MOST_ADDRESS_DIGITS / 2 && range_has(layout->archive, method->marks.klass);
    if (!layout->hidden_names_have_address || (address != method->marks.klass && !is_archived))
        return 0;
    size_t at = name.size - digits - mark_size;
    return peek_equal(name.start + at, (uintptr_t)ADDRESS_MARK "\0\0\0\0", mark_size) ? at : 0;
}

struct space {
    char *next, *end;
};

static IN_SIGHTING char *copy_symbol(struct space *space, struct range symbol, const char *suffix)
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

IN_SIGHTING bool midp_method_copy(const struct layout *layout, const struct method *method,
                                  const char *class_suffix, void *buffer, size_t size,
                                  mid_sighting *sighting)
{
    struct space space = {buffer, (char *)buffer + size};
    if (!copy_lines(layout, method->lines, &space, sighting))
        return false;
    char *class_name = copy_symbol(&space, method->class_name, class_suffix);
    size_t mark = find_address_mark(layout, method);
    if (class_name && mark > 0)
        class_name[mark] = '.';
    sighting->class_name = class_name;
    sighting->name = copy_symbol(&space, method->name, "");
    sighting->signature = copy_symbol(&space, method->signature, "");
    sighting->source_file = copy_symbol(&space, method->source_file, "");
    sighting->modifiers = method->modifiers;
    return class_name && sighting->name && sighting->signature && sighting->source_file;
}

static bool is_text(struct range symbol, const char *text)
{
    return symbol.size == strlen(text) && peek_equal(symbol.start, (uintptr_t)text, symbol.size);
}

uintptr_t midp_find_method(const struct layout *layout, uintptr_t klass, const char *name,
                           const char *signature)
{
    const uintptr_t array = peek(klass + layout->klass.methods);
    for (int32_t i = peek32(array + layout->method_array.length); i-- > 0;) {
        const uintptr_t address = peek_slot(array + layout->method_array.first, i);
        struct method method;
        if (midp_method_read(layout, address, false, &method) && is_text(method.name, name) &&
            is_text(method.signature, signature))
            return address;
    }
    return 0;
}

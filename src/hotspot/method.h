/* Reading a Method's names and lines, in the JVM's memory. Signal-safe. */
#ifndef MIDP_HOTSPOT_METHOD_H
#define MIDP_HOTSPOT_METHOD_H

#include "hotspot/layout.h"

#include <methodid/methodid.h>

#define MOST_LINES 65536
/* With room for the suffix of a hidden class. */
#define LARGEST_METHOD_BYTES (4 * (MID_MAX_NAME_BYTES + 1) + 32 + MOST_LINES * sizeof(mid_line))

#define TAG_UTF8 1
#define HAS_LINES 1

/* The structs that a Method is spread over. */
struct method_place {
    uintptr_t address, body, pool, klass;
};

/* The words by which memo.h tells it from another. The names are the addresses of symbols. */
struct method_marks {
    uintptr_t address, loader_data, klass, number, class_name, name, signature;
};

/* Each range is in the JVM's memory. */
struct method {
    struct method_marks marks;
    struct range name, signature, class_name, source_file;
    struct range lines; /* compressed; empty for none */
    uint32_t modifiers;
};

/* False if what is at that address is not a Method. */
bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
                      struct method *method);

/* Copies the symbols to `buffer`, which is aligned for lines. False if they do not fit. */
bool midp_method_copy(const struct layout *layout, const struct method *method,
                      const char *class_suffix, void *buffer, size_t size, mid_sighting *sighting);

static inline bool find_method(const struct layout *layout, uintptr_t address,
                               struct method_place *place)
{
    place->address = address;
    place->body = could_be_pointer(address) ? peek(address + layout->method.const_method) : 0;
    place->pool = could_be_pointer(place->body) ? peek(place->body + layout->const_method.pool) : 0;
    place->klass = could_be_pointer(place->pool) ? peek(place->pool + layout->pool.holder) : 0;
    return could_be_pointer(place->klass);
}

static inline uintptr_t pool_slot(const struct layout *layout, uintptr_t pool, uint16_t index)
{
    return peek_slot(pool + layout->pool.size, index);
}

static inline struct method_marks marks_of(const struct layout *layout,
                                           const struct method_place *place)
{
    const uintptr_t body = place->body;
    return (struct method_marks){
        .address = place->address,
        .loader_data = peek(place->klass + layout->klass.loader_data),
        .klass = place->klass,
        .number = peek16(body + layout->const_method.number),
        .class_name = peek(place->klass + layout->klass.name),
        .name = pool_slot(layout, place->pool, peek16(body + layout->const_method.name_index)),
        .signature =
            pool_slot(layout, place->pool, peek16(body + layout->const_method.signature_index)),
    };
}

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
    return symbol_at(layout, pool_slot(layout, pool, index));
}

static inline struct range source_file_of(const struct layout *layout,
                                          const struct method_place *place)
{
    if (layout->pool.source_file_index != NO_FIELD)
        return pool_string(layout, place->pool,
                           peek16(place->pool + layout->pool.source_file_index));
    return pool_string(layout, peek(place->klass + layout->klass.pool),
                       peek16(place->klass + layout->klass.source_file_index));
}

/* They follow the bytecode. 0 if there are none. */
static inline uintptr_t lines_of(const struct layout *layout, const struct method_place *place)
{
    const uintptr_t body = place->body;
    if (!(peek8(body + layout->const_method.flags) & HAS_LINES))
        return 0;
    return body + layout->const_method.size + peek16(body + layout->const_method.code_size);
}

#endif

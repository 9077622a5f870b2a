/* Reading a Method's names and lines, in the JVM's memory. Signal-safe. */
#ifndef MIDP_HOTSPOT_METHOD_H
#define MIDP_HOTSPOT_METHOD_H

#include "jvm/hotspot/layout.h"

#include <methodid/methodid.h>

#define MOST_LINES 65536
#define SPARE_NAME_BYTES 36 /* for four NULs, and the suffix of a hidden class */
#define LARGEST_METHOD_BYTES                                                                       \
    (4 * MID_MAX_NAME_BYTES + SPARE_NAME_BYTES + MOST_LINES * sizeof(mid_line))

#define UNKNOWN_VERSION UINT32_MAX

#define MODIFIER_NATIVE 0x100
#define TAG_UTF8 1
#define HAS_LINES 1

/* The structs that a Method is spread over. */
struct method_place {
    uintptr_t address, body, pool, klass;
};

/* The words by which memo.h tells it from another. The names are the addresses of symbols. */
struct method_marks {
    uintptr_t address, loader_data, klass, class_name, name, signature;
    uint32_t number, version;
};

/* Each range is in the JVM's memory. */
struct method {
    struct method_marks marks;
    struct range name, signature, class_name, source_file;
    uintptr_t lines; /* compressed; 0 for none */
    uint32_t modifiers;
};

/* False if what is at that address is not a Method. Its time does not follow the method's size. */
bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
                      struct method *method);

/* The size of a buffer that midp_method_copy() needs, at most LARGEST_METHOD_BYTES. */
size_t midp_method_size(const struct layout *layout, const struct method *method);

/* Copies the symbols to `buffer`, which is aligned for lines. False if they do not fit. */
bool midp_method_copy(const struct layout *layout, const struct method *method,
                      const char *class_suffix, void *buffer, size_t size, mid_sighting *sighting);

/* The Method of that name in a class that cannot be redefined meanwhile; or 0. */
uintptr_t midp_find_method(const struct layout *layout, uintptr_t klass, const char *name,
                           const char *signature);

/* The pointer in a field of a struct; or 0 if that cannot be a struct's address. */
static inline uintptr_t follow(uintptr_t address, uintptr_t field)
{
    return could_be_pointer(address) ? peek(address + field) : 0;
}

static inline bool find_method(const struct layout *layout, uintptr_t address,
                               struct method_place *place)
{
    place->address = address;
    place->body = follow(address, layout->method.const_method);
    place->pool = follow(place->body, layout->const_method.pool);
    place->klass = follow(place->pool, layout->pool.holder);
    return could_be_pointer(place->klass);
}

static inline uintptr_t mirror_of(const struct layout *layout, uintptr_t klass)
{
    const uintptr_t field = follow(klass, layout->klass.mirror);
    return layout->mirror_is_in_handle ? follow(field, 0) : field;
}

static inline uintptr_t pool_slot(const struct layout *layout, uintptr_t pool, uint16_t index)
{
    return peek_slot(pool + layout->pool.size, index);
}

/*
 * A number that has changed if a redefinition has put another version of the method at its address;
 * or UNKNOWN_VERSION. Up to JDK 20 it is Class.classRedefinedCount, which also changes under an old
 * version that still runs.
 */
static inline uint32_t version_of(const struct layout *layout, const struct method_place *place)
{
    if (layout->pool.version != NO_FIELD)
        return (uint32_t)peek32(place->pool + layout->pool.version);
    const uintptr_t mirror = mirror_of(layout, place->klass);
    if (!could_be_pointer(mirror))
        return UNKNOWN_VERSION;
    const uint32_t count = (uint32_t)peek32(mirror + layout->mirror.redefinitions);
    /* Pairs with the garbage collector, which may be moving the mirror unless this thread runs Java
     * code. The check must not be older than the count. */
    atomic_thread_fence(memory_order_acquire);
    return peek(mirror + layout->mirror.klass) == place->klass ? count : UNKNOWN_VERSION;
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
        .version = version_of(layout, place),
        .class_name = peek(place->klass + layout->klass.name),
        .name = pool_slot(layout, place->pool, peek16(body + layout->const_method.name_index)),
        .signature =
            pool_slot(layout, place->pool, peek16(body + layout->const_method.signature_index)),
    };
}

#endif

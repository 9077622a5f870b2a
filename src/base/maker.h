/*
 * A process can have several copies of a library, of any versions, as agents link it statically.
 * Only the copy that made an object knows its layout. So each object starts with a header that
 * leads to its maker's entry points, and any other copy passes its calls on to those.
 *
 * What is in this file, and the order of each library's list of calls, never changes.
 */
#ifndef MIDP_MAKER_H
#define MIDP_MAKER_H

#include "base/atomics.h"

#include <methodid/methodid.h>

#include <stddef.h>

/* "methodid" in a memory dump. Copies of version 0.2 refuse a maker without it. */
#define MAKER_MAGIC UINT64_C(0x6469646F6874656D)

/* The start of a struct that goes on with a pointer to each entry point. */
struct maker {
    uint64_t magic;
    size_t size;
};

struct header {
    const struct maker *maker;
    atomic_bool is_published; /* and so only its last user's release may end it */
};

#define DECLARE_CALL(name) __typeof__(name) *(name);
#define DEFINE_CALL(name) name,

static inline struct header *header_of(const void *object)
{
    return (struct header *)object;
}

static inline bool is_published(const void *object)
{
    return atomic_load_explicit(&header_of(object)->is_published, memory_order_relaxed);
}

static inline bool maker_has_call(const struct maker *maker, size_t offset)
{
    return offset < maker->size;
}

/* `own` is this copy's struct of calls. */
#define IS_FOREIGN(own, object) caa_unlikely((object) && header_of(object)->maker != &(own).maker)

#define CALL_OF_MAKER(own, object, name) ((const __typeof__(own) *)header_of(object)->maker)->name

/* Returns from the calling function if the object, which may be NULL, is another copy's. */
#define PASS_ON_IF_FOREIGN(own, object, name, ...)                                                 \
    if (IS_FOREIGN(own, object))                                                                   \
    return maker_has_call(header_of(object)->maker, offsetof(__typeof__(own), name))               \
               ? CALL_OF_MAKER(own, object, name)(__VA_ARGS__)                                     \
               : MID_E_UNSUPPORTED

#endif

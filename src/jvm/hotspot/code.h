/* The JVM's generated code: the blob at an address, and the methods that run there. Signal-safe. */
#ifndef MIDP_HOTSPOT_CODE_H
#define MIDP_HOTSPOT_CODE_H

#include "jvm/hotspot/layout.h"

#include <methodid/hotspot.h>

#define LAST_TIER_OF_C1 3

#define NAME_OF_ADAPTERS "I2C/C2I adapters"

enum blob_kind {
    BLOB_NONE,
    BLOB_COMPILED,   /* a Java method */
    BLOB_NATIVE,     /* the wrapper of a native method */
    BLOB_DISPATCHER, /* has no frame, and jumps to a method: as through a vtable */
    BLOB_ADAPTER,    /* the same, but with the arguments and the caller's sp as the interpreter has
                        them */
    BLOB_UPCALL,     /* by which foreign code calls Java */
    BLOB_STUB,
};

struct blob {
    uintptr_t address;
    enum blob_kind kind;
};

/* One method of those that are inlined at an address, from the innermost outwards. */
struct scope {
    uintptr_t method;
    int32_t location;
    uint32_t caller; /* 0 for the outermost */
};

struct scopes {
    uintptr_t bytes, metadata;
};

/* NULL unless the address is in the part of a code heap that is mapped. */
static inline const struct code_heap *code_heap_of(const struct layout *layout, uintptr_t pc)
{
    const struct code_heap *heap = layout->heaps, *end = heap + layout->heap_count;
    while (heap < end && !range_has(heap->reserved, pc))
        heap++;
    return heap < end && pc < peek(heap->end_address) ? heap : NULL;
}

/* For any address. The interpreter is a stub here. */
struct blob midp_find_blob(const struct layout *layout, uintptr_t pc);

/* What the compiler has recorded about the instructions that end at `pc`. */
struct site {
    uintptr_t pc;
    uint32_t scope;     /* the innermost, for read_scope(); 0 if there is none */
    int32_t compile_id; /* of the nmethod, read before the rest */
};

/* The first at or after `pc`, else the last. A call to Java has one at its return address. */
struct site midp_find_site(const struct layout *layout, uintptr_t nmethod, uintptr_t pc);

/* As without DebugNonSafepoints. Between two sites, nothing is then known of what is inlined. */
bool midp_has_only_safepoints(const struct layout *layout, uintptr_t nmethod);

static inline struct scopes scopes_of(const struct layout *layout, uintptr_t nmethod)
{
    return (struct scopes){blob_part(nmethod, &layout->nmethod.scopes),
                           blob_part(nmethod, &layout->nmethod.metadata)};
}

static inline struct scope read_scope(const struct layout *layout, struct scopes scopes,
                                      uint32_t offset, bool is_innermost)
{
    uintptr_t at = scopes.bytes + offset;
    struct scope scope = {.caller = read_number(layout, &at)};
    scope.method = peek_slot(scopes.metadata, (intptr_t)read_number(layout, &at) - 1);
    /* Stored plus 1, since -1 stands for the method's entry. Graal has other negative values. A
     * caller is not at its entry, but between safepoints JDK 8's C2 may know no better. */
    const uint32_t location = read_number(layout, &at) - 1;
    scope.location = location <= UINT16_MAX ? (int32_t)location : is_innermost ? 0 : -1;
    return scope;
}

static inline bool is_java(struct blob blob)
{
    return blob.kind == BLOB_COMPILED || blob.kind == BLOB_NATIVE;
}

/* True of an adapter between the interpreter and compiled code, which may be from the AOT cache. */
static inline bool may_be_named_by_signature(const struct layout *layout, uintptr_t blob)
{
    return layout->blob.kind != NO_FIELD &&
           peek8(blob + layout->blob.kind) == layout->kind_of_adapters;
}

static inline uintptr_t method_of(const struct layout *layout, struct blob blob)
{
    return peek(blob.address + layout->nmethod.method);
}

static inline mid_frame_kind compiler_of(const struct layout *layout, uintptr_t nmethod)
{
    return peek8(nmethod + layout->nmethod.tier) <= LAST_TIER_OF_C1 ? MID_FRAME_C1 : MID_FRAME_C2;
}

static inline uintptr_t frame_size(const struct layout *layout, struct blob blob)
{
    return (uintptr_t)(peek32(blob.address + layout->blob.frame_words) * WORD);
}

static inline struct range extent_of(const struct layout *layout, struct blob blob)
{
    return (struct range){blob.address, (uint32_t)peek32(blob.address + layout->blob.size)};
}

/* The prologue's length has 16 bits from JDK 23 on, and is negative if the JVM has none. */
static inline bool is_in_prologue(const struct layout *layout, struct blob blob, uintptr_t pc)
{
    return (intptr_t)(pc - blob_part(blob.address, &layout->blob.code)) <=
           (int16_t)peek16(blob.address + layout->blob.frame_complete);
}

/* After a method's own code come small stubs, of which one is where a deoptimized frame returns. */
static inline bool is_past_code(const struct layout *layout, struct blob blob, uintptr_t pc)
{
    return pc >= blob.address + (uint32_t)peek32(blob.address + layout->nmethod.stubs);
}

#endif

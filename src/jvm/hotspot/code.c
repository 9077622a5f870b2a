#include "jvm/hotspot/code.h"

#include "base/atomics.h"
#include "base/hot.h"

#include <string.h>

#define FREE_SEGMENT 0xFF
#define NMETHOD_HEADER_BYTES 384 /* about; a walk goes on to read fields all over it */

/* Where the JVM has the constant "nmethod", once seen. Reading that text is a cache miss. */
static _Atomic uintptr_t name_of_compiled;

static bool starts(uint64_t name, const char prefix[static sizeof(uint64_t)])
{
    return memcmp(&name, prefix, sizeof name) == 0;
}

/* By the first 8 bytes of its name. */
static enum blob_kind kind_of(uint64_t name)
{
    if (starts(name, "nmethod"))
        return BLOB_COMPILED;
    if (starts(name, "native nmethod"))
        return BLOB_NATIVE;
    if (starts(name, "vtable chunks") || starts(name, "InlineCacheBuffer"))
        return BLOB_DISPATCHER;
    if (starts(name, NAME_OF_ADAPTERS) || starts(name, "MethodHandles adapters"))
        return BLOB_ADAPTER;
    return starts(name, "upcall_stub") ? BLOB_UPCALL : BLOB_STUB;
}

/* Each byte of the map says how many segments to step back, and is 0 where a block starts. */
static uintptr_t find_block(const struct code_heap *heap, uintptr_t pc)
{
    uintptr_t segment = (pc - heap->reserved.start) >> heap->segment_shift;
    for (uint8_t back; (back = peek8(heap->segment_map + segment)) != 0; segment -= back) {
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    }
    return heap->reserved.start + (segment << heap->segment_shift);
}

IN_SAMPLING struct blob midp_find_blob(const struct layout *layout, uintptr_t pc)
{
    const uintptr_t known_name = atomic_load_explicit(&name_of_compiled, memory_order_relaxed);
    const struct code_heap *heap = code_heap_of(layout, pc);
    const uintptr_t block = heap ? find_block(heap, pc) : 0;
    for (uintptr_t line = block; block && line < block + NMETHOD_HEADER_BYTES; line += CACHE_LINE)
        __builtin_prefetch((const void *)line);
    if (!block || !peek8(block + layout->heap_block.is_used))
        return (struct blob){0, BLOB_NONE};
    uintptr_t blob = block + layout->heap_block.size;
    if (pc - blob > (uint32_t)peek32(blob + layout->blob.size))
        return (struct blob){0, BLOB_NONE};
    const uintptr_t name = peek(blob + layout->blob.name);
    if (may_be_named_by_signature(layout, blob))
        return (struct blob){blob, BLOB_ADAPTER};
    const enum blob_kind kind = name && name == known_name ? BLOB_COMPILED : kind_of(peek(name));
    if (kind == BLOB_COMPILED && !known_name)
        atomic_store_explicit(&name_of_compiled, name, memory_order_relaxed);
    return (struct blob){blob, kind};
}

static uint32_t count_sites(const struct layout *layout, uintptr_t nmethod, uintptr_t first)
{
    return (uint32_t)(blob_part(nmethod, &layout->nmethod.pc_descs_end) - first) /
           (uint32_t)layout->pc_desc.size;
}

/* The table starts with an entry that has no scope. Each safepoint has an entry and an oop map. */
IN_SAMPLING bool midp_has_only_safepoints(const struct layout *layout, uintptr_t nmethod)
{
    const uintptr_t maps = peek(nmethod + layout->blob.oop_maps);
    const uint32_t beyond = 1 + (maps ? (uint32_t)peek32(maps + layout->oop_maps.count) : 0);
    const uintptr_t first = blob_part(nmethod, &layout->nmethod.pc_descs);
    return beyond >= count_sites(layout, nmethod, first) ||
           !peek32(first + beyond * layout->pc_desc.size + layout->pc_desc.scope);
}

IN_SAMPLING struct site midp_find_site(const struct layout *layout, uintptr_t nmethod, uintptr_t pc)
{
    const int32_t compile_id = peek32(nmethod + layout->nmethod.compile_id);
    /* Pairs with a compiler that reuses the blob, or old scopes could get a memo under its ID. */
    atomic_thread_fence(memory_order_acquire);
    const uintptr_t first = blob_part(nmethod, &layout->nmethod.pc_descs),
                    size = layout->pc_desc.size;
    const uint32_t count = count_sites(layout, nmethod, first);
    const uintptr_t code = blob_part(nmethod, &layout->blob.code);
    const int32_t wanted = (int32_t)(pc - code);

    uintptr_t desc = first;
    for (uint32_t left = count, step = 0; left > 1; left -= left / 2) {
        /* The next three steps' cache misses then overlap. */
        for (uint32_t eighth = 1; step % 3 == 0 && eighth < 8; eighth++)
            __builtin_prefetch((const void *)(desc + (uintptr_t)left * eighth / 8 * size - size));
        step++;
        uintptr_t upper_half = desc + left / 2 * size;
        desc = peek32(upper_half - size + layout->pc_desc.pc) < wanted ? upper_half : desc;
    }
    /* The table ends with a few entries that have no scope. */
    for (int back = 0; back < 4 && desc > first && !peek32(desc + layout->pc_desc.scope); back++)
        desc -= size;
    return (struct site){code + (uintptr_t)peek32(desc + layout->pc_desc.pc),
                         count > 0 ? (uint32_t)peek32(desc + layout->pc_desc.scope) : 0,
                         compile_id};
}

/* Where HotSpot keeps what is read here. layout.c, alone, knows how the JDKs differ. */
#ifndef MIDP_HOTSPOT_LAYOUT_H
#define MIDP_HOTSPOT_LAYOUT_H

#include "jvm/common/vm_tables.h"
#include "jvm/hotspot/peek.h"

#define MOST_CODE_HEAPS 6
#define NO_FIELD UINTPTR_MAX

struct range {
    uintptr_t start, size;
};

/* A part of a code blob: a pointer in the blob, or the blob itself, plus up to two distances. */
struct blob_part {
    uintptr_t pointer; /* or NO_FIELD */
    struct {
        uint32_t offset;
        uint32_t mask; /* for its width; 0 if there is no such distance */
    } distances[2];
};

struct code_heap {
    struct range reserved;
    uintptr_t end_address; /* where its present end is kept */
    uintptr_t segment_map;
    unsigned segment_shift;
};

struct zgc_layout {
    uintptr_t globals_address, offset_mask;
    uintptr_t good_colours,
        bad_colours; /* the first is read with generations, the second without */
    struct {
        uintptr_t start, size, page_allocator, page_table, forwardings;
    } heap;
    struct {
        uintptr_t size, page, alignment_shift, entry_count;
    } forwarding;
    uintptr_t table_entries, page_start;
};

/* A uintptr_t is a field's offset, unless its name says otherwise. */
struct layout {
    struct {
        uintptr_t state, anchor, stack_base, stack_size, deoptimized_frames;
    } thread;
    struct {
        uintptr_t sp, pc, fp;
    } anchor;
    struct {
        uintptr_t anchor;
    } call_wrapper;
    struct {
        uintptr_t size, count; /* it ends with the first of its frames */
        uintptr_t frame_size, method, location;
    } deoptimized;

    struct {
        uintptr_t size, const_method, access_flags, code;
    } method;
    struct {
        uintptr_t size, pool, flags, code_size, name_index, signature_index, number;
    } const_method;
    struct {
        uintptr_t size, tags, first_tag, holder, length, source_file_index;
        uintptr_t version; /* NO_FIELD where a redefinition need not change it */
    } pool;
    struct {
        uintptr_t name, loader_data, source_file_index, mirror, methods, instance_size;
    } klass;
    struct {
        uintptr_t klass, redefinitions;
    } mirror; /* a java.lang.Class */
    struct {
        uintptr_t length, first;
    } method_array;
    struct {
        uintptr_t is_of_one_class; /* NO_FIELD: true of every hidden class's */
    } loader_data;
    struct {
        uintptr_t length, body;
    } symbol;

    struct {
        uintptr_t size, length, is_used;
    } heap_block;
    struct {
        uintptr_t name, size, header_size, frame_words, frame_complete, upcall_data, oop_maps;
        uintptr_t kind; /* NO_FIELD where only the name tells */
        struct blob_part code, header_end;
    } blob;
    struct {
        uintptr_t method, stubs, original_pc, compile_id, tier;
        struct blob_part pc_descs, pc_descs_end, scopes, metadata;
    } nmethod;
    struct {
        uintptr_t count;
    } oop_maps;
    struct {
        uintptr_t size, pc, scope;
    } pc_desc;
    struct {
        uintptr_t size, name, value, origin, table_address, count_address;
    } flag;

    struct code_heap heaps[MOST_CODE_HEAPS];
    unsigned heap_count;
    struct range interpreter;
    struct range archive; /* of CDS; everywhere if the tables do not say */
    uintptr_t call_stub_return_address;
    uintptr_t kind_of_adapters;   /* a value of blob.kind */
    intptr_t bcp_slot;            /* in an interpreted frame, in words from its fp */
    unsigned callers_sp_register; /* on the way into the interpreter */
    unsigned byte_bias;           /* added to each byte of a compressed number */
    bool mirror_is_in_handle;
    bool hidden_classes_are_unmodifiable;
    bool hidden_names_have_address; /* in the symbol; before, only JVMTI gave them a suffix */
    bool stub_events_can_start_late;
    bool has_virtual_threads;
    /* For virtual threads' frames. Each may be NO_FIELD before JDK 21, or without its collector. */
    struct {
        uintptr_t address, collections, is_collecting;
        uintptr_t narrow_base_address, narrow_shift_address;
        uintptr_t thread_object;
    } heap;
    struct zgc_layout z, x; /* with generations, and without */
};

/* NULL, or why this JVM cannot be served. */
const char *midp_layout_read(const struct vm_tables *tables, int jdk, struct layout *layout);

static inline bool range_has(struct range range, uintptr_t address)
{
    return address - range.start < range.size;
}

static inline uintptr_t blob_part(uintptr_t blob, const struct blob_part *part)
{
    uintptr_t address = part->pointer == NO_FIELD ? blob : peek(blob + part->pointer);
    for (int i = 0; i < 2 && part->distances[i].mask; i++)
        address += (uint32_t)peek32(blob + part->distances[i].offset) & part->distances[i].mask;
    return address;
}

/* HotSpot's UNSIGNED5, of which its debug information and line tables are made. */
static inline uint32_t read_number(const struct layout *layout, uintptr_t *at)
{
    uint32_t sum = 0;
    for (unsigned shift = 0;; shift += 6) {
        uint32_t byte = peek8((*at)++);
        sum += (byte - layout->byte_bias) << shift;
        if (byte < 192 || shift == 24)
            return sum;
    }
}

#endif

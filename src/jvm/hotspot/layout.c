/*
 * All that depends on the JDK's version. For a new one, raise NEWEST_JDK and run the tests: the
 * reason for a refusal names the field that is gone. Add its new name to the row, or add a row.
 */
#include "jvm/hotspot/layout.h"

#include <string.h>

#define NEWEST_JDK 27
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define LACKS "the JVM's tables lack "

/* The fields that lead to the code heaps and the interpreter, which never move. */
struct roots {
    uintptr_t mirror_klass, call_stub_return, interpreter, queue_buffer, queue_end;
    uintptr_t archive_start, archive_end;
    uintptr_t only_heap, heaps, array_length, array_data;
    uintptr_t heap_memory, heap_segment_map, heap_shift, space_low, space_high, space_limit;
};

struct found {
    struct layout layout;
    struct roots roots;
};

enum kind {
    FIELD,
    OPTIONAL_FIELD,
    OPTIONAL_CONSTANT,
    SIZE,
    OPTIONAL_SIZE,
};

/* clang-format off */
#define ROW(kind, member, names) {offsetof(struct found, member), kind, LACKS names}

/* The two ZGCs differ in their types' first letter. */
#define ZGC_ROWS(zgc, Z) \
    ROW(OPTIONAL_FIELD, layout.zgc.globals_address, Z "GlobalsForVMStructs::_instance_p"), \
    ROW(OPTIONAL_FIELD, layout.zgc.offset_mask, Z "GlobalsForVMStructs::_" Z "AddressOffsetMask"), \
    ROW(OPTIONAL_FIELD, layout.zgc.heap.start, Z "CollectedHeap::_heap"), \
    ROW(OPTIONAL_SIZE, layout.zgc.heap.size, Z "Heap"), \
    ROW(OPTIONAL_FIELD, layout.zgc.heap.page_allocator, Z "Heap::_page_allocator"), \
    ROW(OPTIONAL_FIELD, layout.zgc.heap.page_table, Z "Heap::_page_table"), \
    ROW(OPTIONAL_FIELD, layout.zgc.heap.forwardings, Z "Heap::_forwarding_table"), \
    ROW(OPTIONAL_SIZE, layout.zgc.forwarding.size, Z "Forwarding"), \
    ROW(OPTIONAL_FIELD, layout.zgc.forwarding.page, Z "Forwarding::_virtual"), \
    ROW(OPTIONAL_FIELD, layout.zgc.forwarding.alignment_shift, Z "Forwarding::_object_alignment_shift"), \
    ROW(OPTIONAL_FIELD, layout.zgc.forwarding.entry_count, Z "Forwarding::_entries"), \
    ROW(OPTIONAL_FIELD, layout.zgc.table_entries, Z "GranuleMapForForwarding::_map"), \
    ROW(OPTIONAL_FIELD, layout.zgc.page_start, Z "VirtualMemory::_start")
/* clang-format on */

/* A row may give several names, the newest first. */
static const struct row {
    size_t member;
    enum kind kind;
    const char *complaint; /* ends with the names */
} rows[] = {
    ROW(FIELD, layout.thread.state, "JavaThread::_thread_state"),
    ROW(FIELD, layout.thread.anchor, "JavaThread::_anchor"),
    ROW(FIELD, layout.thread.stack_base, "Thread::_stack_base JavaThread::_stack_base"),
    ROW(FIELD, layout.thread.stack_size, "Thread::_stack_size JavaThread::_stack_size"),
    ROW(FIELD, layout.thread.deoptimized_frames, "JavaThread::_vframe_array_head"),
    ROW(FIELD, layout.anchor.sp, "JavaFrameAnchor::_last_Java_sp"),
    ROW(FIELD, layout.anchor.pc, "JavaFrameAnchor::_last_Java_pc"),
    ROW(FIELD, layout.anchor.fp, "JavaFrameAnchor::_last_Java_fp"),
    ROW(FIELD, layout.call_wrapper.anchor, "JavaCallWrapper::_anchor"),
    ROW(SIZE, layout.deoptimized.size, "vframeArray"),
    ROW(FIELD, layout.deoptimized.count, "vframeArray::_frames"),
    ROW(SIZE, layout.deoptimized.frame_size, "vframeArrayElement"),
    ROW(FIELD, layout.deoptimized.method, "vframeArrayElement::_method"),
    ROW(FIELD, layout.deoptimized.location, "vframeArrayElement::_bci"),

    ROW(SIZE, layout.method.size, "Method"),
    ROW(FIELD, layout.method.const_method, "Method::_constMethod"),
    ROW(FIELD, layout.method.access_flags, "Method::_access_flags"),
    ROW(FIELD, layout.method.code, "Method::_code"),
    ROW(SIZE, layout.const_method.size, "ConstMethod"),
    ROW(FIELD, layout.const_method.pool, "ConstMethod::_constants"),
    ROW(FIELD, layout.const_method.flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
    ROW(FIELD, layout.const_method.code_size, "ConstMethod::_code_size"),
    ROW(FIELD, layout.const_method.name_index, "ConstMethod::_name_index"),
    ROW(FIELD, layout.const_method.signature_index, "ConstMethod::_signature_index"),
    ROW(FIELD, layout.const_method.number, "ConstMethod::_method_idnum"),
    ROW(SIZE, layout.pool.size, "ConstantPool"),
    ROW(FIELD, layout.pool.tags, "ConstantPool::_tags"),
    ROW(FIELD, layout.pool.first_tag, "Array<u1>::_data"),
    ROW(FIELD, layout.pool.holder, "ConstantPool::_pool_holder"),
    ROW(FIELD, layout.pool.length, "ConstantPool::_length"),
    ROW(OPTIONAL_FIELD, layout.pool.source_file_index, "ConstantPool::_source_file_name_index"),
    ROW(OPTIONAL_FIELD, layout.klass.source_file_index, "InstanceKlass::_source_file_name_index"),
    ROW(FIELD, layout.klass.name, "Klass::_name"),
    ROW(FIELD, layout.klass.mirror, "Klass::_java_mirror"),
    ROW(FIELD, layout.klass.instance_size, "Klass::_layout_helper"),
    ROW(FIELD, layout.klass.methods, "InstanceKlass::_methods"),
    ROW(FIELD, layout.method_array.length, "Array<int>::_length"),
    ROW(FIELD, layout.method_array.first, "Array<Method*>::_data"),
    ROW(FIELD, layout.klass.loader_data,
        "Klass::_class_loader_data InstanceKlass::_class_loader_data"),
    ROW(FIELD, roots.mirror_klass, "java_lang_Class::_klass_offset"),
    ROW(OPTIONAL_FIELD, layout.loader_data.is_of_one_class,
        "ClassLoaderData::_has_class_mirror_holder"),
    ROW(OPTIONAL_FIELD, roots.archive_start,
        "MetaspaceObj::_aot_metaspace_base MetaspaceObj::_shared_metaspace_base"),
    ROW(OPTIONAL_FIELD, roots.archive_end,
        "MetaspaceObj::_aot_metaspace_top MetaspaceObj::_shared_metaspace_top"),
    ROW(FIELD, layout.symbol.length, "Symbol::_length"),
    ROW(FIELD, layout.symbol.body, "Symbol::_body"),

    ROW(SIZE, layout.heap_block.size, "HeapBlock"),
    ROW(FIELD, layout.heap_block.length, "HeapBlock::Header::_length"),
    ROW(FIELD, layout.heap_block.is_used, "HeapBlock::Header::_used"),
    ROW(FIELD, layout.blob.name, "CodeBlob::_name"),
    ROW(FIELD, layout.blob.size, "CodeBlob::_size"),
    ROW(FIELD, layout.blob.frame_words, "CodeBlob::_frame_size"),
    ROW(FIELD, layout.blob.frame_complete, "CodeBlob::_frame_complete_offset"),
    ROW(FIELD, layout.blob.oop_maps, "CodeBlob::_oop_maps"),
    ROW(FIELD, layout.oop_maps.count, "ImmutableOopMapSet::_count OopMapSet::_om_count"),
    ROW(OPTIONAL_FIELD, layout.blob.kind, "CodeBlob::_kind"),
    ROW(OPTIONAL_CONSTANT, layout.kind_of_adapters, "CodeBlobKind::Adapter"),
    ROW(OPTIONAL_FIELD, layout.blob.upcall_data, "UpcallStub::_frame_data_offset"),
    ROW(FIELD, layout.nmethod.method, "nmethod::_method CompiledMethod::_method"),
    ROW(FIELD, layout.nmethod.stubs, "nmethod::_stub_offset"),
    ROW(FIELD, layout.nmethod.original_pc, "nmethod::_orig_pc_offset"),
    ROW(FIELD, layout.nmethod.compile_id, "nmethod::_compile_id"),
    ROW(FIELD, layout.nmethod.tier, "nmethod::_comp_level"),
    ROW(SIZE, layout.pc_desc.size, "PcDesc"),
    ROW(FIELD, layout.pc_desc.pc, "PcDesc::_pc_offset"),
    ROW(FIELD, layout.pc_desc.scope, "PcDesc::_scope_decode_offset"),

    ROW(OPTIONAL_FIELD, roots.heaps, "CodeCache::_heaps"),
    ROW(OPTIONAL_FIELD, roots.only_heap, "CodeCache::_heap"),
    ROW(FIELD, roots.array_length, "GrowableArrayBase::_len GenericGrowableArray::_len"),
    ROW(FIELD, roots.array_data, "GrowableArray<int>::_data"),
    ROW(FIELD, roots.heap_memory, "CodeHeap::_memory"),
    ROW(FIELD, roots.heap_segment_map, "CodeHeap::_segmap"),
    ROW(FIELD, roots.heap_shift, "CodeHeap::_log2_segment_size"),
    ROW(FIELD, roots.space_low, "VirtualSpace::_low"),
    ROW(FIELD, roots.space_high, "VirtualSpace::_high"),
    ROW(FIELD, roots.space_limit, "VirtualSpace::_high_boundary"),
    ROW(FIELD, roots.call_stub_return, "StubRoutines::_call_stub_return_address"),
    ROW(FIELD, roots.interpreter, "AbstractInterpreter::_code"),
    ROW(FIELD, roots.queue_buffer, "StubQueue::_stub_buffer"),
    ROW(FIELD, roots.queue_end, "StubQueue::_queue_end"),

    ROW(FIELD, layout.heap.address, "Universe::_collectedHeap"),
    ROW(FIELD, layout.heap.collections, "CollectedHeap::_total_collections"),
    ROW(FIELD, layout.heap.is_collecting,
        "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active"),
    ROW(FIELD, layout.heap.thread_object, "JavaThread::_threadObj"),
    ROW(OPTIONAL_FIELD, layout.heap.narrow_base_address,
        "CompressedOops::_base CompressedOops::_narrow_oop._base"),
    ROW(OPTIONAL_FIELD, layout.heap.narrow_shift_address,
        "CompressedOops::_shift CompressedOops::_narrow_oop._shift"),
    ZGC_ROWS(z, "Z"),
    ROW(OPTIONAL_FIELD, layout.z.good_colours, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask"),
    ZGC_ROWS(x, "X"),
    ROW(OPTIONAL_FIELD, layout.x.bad_colours, "XGlobalsForVMStructs::_XAddressWeakBadMask"),

    ROW(SIZE, layout.flag.size, "JVMFlag Flag"),
    ROW(FIELD, layout.flag.name, "JVMFlag::_name Flag::_name"),
    ROW(FIELD, layout.flag.value, "JVMFlag::_addr Flag::_addr"),
    ROW(FIELD, layout.flag.origin, "JVMFlag::_flags Flag::_flags"),
    ROW(FIELD, layout.flag.table_address, "JVMFlag::flags Flag::flags"),
    ROW(FIELD, layout.flag.count_address, "JVMFlag::numFlags Flag::numFlags"),
};

/* clang-format off */
#define PART(member, since, pointer, first, second) \
    {offsetof(struct layout, member), since, pointer, {first, second}, LACKS "the way to " #member}
/* clang-format on */

/* A part has a row for each JDK that moved it. The last row that is not too new applies. */
static const struct part_row {
    size_t member;
    int since;
    const char *pointer, *distances[2], *complaint;
} part_rows[] = {
    PART(blob.header_end, 8, NULL, "CodeBlob::_header_size", NULL),

    PART(blob.code, 8, NULL, "CodeBlob::_code_offset", NULL),
    PART(blob.code, 9, "CodeBlob::_code_begin", NULL, NULL),
    PART(blob.code, 23, NULL, "CodeBlob::_code_offset", NULL),

    PART(nmethod.pc_descs, 8, NULL, "nmethod::_scopes_pcs_offset", NULL),
    PART(nmethod.pc_descs, 23, "nmethod::_immutable_data", "nmethod::_scopes_pcs_offset", NULL),

    PART(nmethod.pc_descs_end, 8, NULL, "nmethod::_dependencies_offset", NULL),
    PART(nmethod.pc_descs_end, 23, "nmethod::_immutable_data", "nmethod::_scopes_data_offset",
         NULL),

    PART(nmethod.scopes, 8, NULL, "nmethod::_scopes_data_offset", NULL),
    PART(nmethod.scopes, 9, "CompiledMethod::_scopes_data_begin", NULL, NULL),
    PART(nmethod.scopes, 23, "nmethod::_immutable_data", "nmethod::_scopes_data_offset", NULL),

    PART(nmethod.metadata, 8, NULL, "nmethod::_metadata_offset", NULL),
    PART(nmethod.metadata, 23, NULL, "CodeBlob::_data_offset", "nmethod::_metadata_offset"),
    PART(nmethod.metadata, 25, "CodeBlob::_mutable_data", "CodeBlob::_relocation_size", NULL),
};

/* What no table gives. */
static void set_constants(int jdk, struct layout *layout)
{
    layout->bcp_slot = jdk >= 9 ? SLOT_BCP : SLOT_BCP_OF_JDK_8;
    layout->callers_sp_register = jdk >= 20 ? CALLERS_SP : CALLERS_SP_BEFORE_JDK_20;
    layout->byte_bias = jdk >= 20 ? 1 : 0;
    /* ConstantPool::_version follows _length. Up to JDK 20, some redefinitions set it back to 0. */
    layout->pool.version = jdk >= 21 ? layout->pool.length + sizeof(int32_t) : NO_FIELD;
    layout->mirror_is_in_handle = jdk >= 10;
    layout->hidden_classes_are_unmodifiable = jdk >= 15;
    layout->hidden_names_have_address = jdk >= 15;
    /* Before, the JVM aborts if they start while another thread makes a vtable stub: JDK-8212155.
     */
    layout->stub_events_can_start_late = jdk >= 17;
    layout->has_virtual_threads = jdk >= 21;
}

static bool read_row(const struct vm_tables *tables, const struct row *row, uintptr_t *value)
{
    const char *names = row->complaint + strlen(LACKS);
    struct vm_field field;
    if (row->kind == SIZE || row->kind == OPTIONAL_SIZE) {
        *value = vm_find_size(tables, names);
        return *value != 0 || row->kind == OPTIONAL_SIZE;
    }
    if (row->kind == OPTIONAL_CONSTANT) {
        int32_t constant;
        *value = vm_find_constant(tables, names, &constant) ? (uintptr_t)constant : NO_FIELD;
        return true;
    }
    *value = vm_find_field(tables, names, &field) ? field.where : NO_FIELD;
    return *value != NO_FIELD || row->kind == OPTIONAL_FIELD;
}

static bool read_part(const struct vm_tables *tables, const struct part_row *row,
                      struct blob_part *part)
{
    struct vm_field field = {.where = NO_FIELD};
    if (row->pointer && !vm_find_field(tables, row->pointer, &field))
        return false;
    *part = (struct blob_part){.pointer = field.where};
    for (int i = 0; i < 2 && row->distances[i]; i++) {
        if (!vm_find_field(tables, row->distances[i], &field))
            return false;
        part->distances[i].offset = (uint32_t)field.where;
        part->distances[i].mask = vm_find_size(tables, field.type) == 2 ? UINT16_MAX : UINT32_MAX;
    }
    return true;
}

static const char *read_rows(const struct vm_tables *tables, int jdk, struct found *found)
{
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (!read_row(tables, row, (uintptr_t *)((char *)found + row->member)))
            return row->complaint;
    }
    const struct part_row *end = part_rows + COUNT(part_rows);
    for (const struct part_row *row = part_rows; row < end; row++) {
        bool is_outdated = row + 1 < end && row[1].member == row->member && row[1].since <= jdk;
        if (row->since <= jdk && !is_outdated &&
            !read_part(tables, row, (struct blob_part *)((char *)&found->layout + row->member)))
            return row->complaint;
    }
    return NULL;
}

static struct code_heap read_heap(const struct roots *roots, uintptr_t heap)
{
    uintptr_t memory = heap + roots->heap_memory, start = peek(memory + roots->space_low);
    return (struct code_heap){
        .reserved = {start, peek(memory + roots->space_limit) - start},
        .end_address = memory + roots->space_high,
        .segment_map = peek(heap + roots->heap_segment_map + roots->space_low),
        .segment_shift = (unsigned)peek32(heap + roots->heap_shift),
    };
}

static bool read_heaps(const struct roots *roots, struct layout *layout)
{
    uintptr_t heaps = roots->only_heap;
    layout->heap_count = 1;
    if (roots->heaps != NO_FIELD) {
        heaps = peek(peek(roots->heaps) + roots->array_data);
        layout->heap_count = (unsigned)peek32(peek(roots->heaps) + roots->array_length);
    }
    if (heaps == NO_FIELD || layout->heap_count > MOST_CODE_HEAPS)
        return false;
    for (unsigned i = 0; i < layout->heap_count; i++)
        layout->heaps[i] = read_heap(roots, peek_slot(heaps, i));
    return true;
}

const char *midp_layout_read(const struct vm_tables *tables, int jdk, struct layout *layout)
{
    if (jdk > NEWEST_JDK)
        return "the JDK is newer than " TEXT(NEWEST_JDK);
    struct found found = {0};
    const char *complaint = read_rows(tables, jdk, &found);
    if (complaint)
        return complaint;

    const struct roots *roots = &found.roots;
    *layout = found.layout;
    set_constants(jdk, layout);
    uintptr_t queue = peek(roots->interpreter);
    layout->interpreter = (struct range){peek(queue + roots->queue_buffer),
                                         (uint32_t)peek32(queue + roots->queue_end)};
    layout->call_stub_return_address = peek(roots->call_stub_return);
    layout->mirror.klass = (uint32_t)peek32(roots->mirror_klass);
    layout->archive = (struct range){0, UINTPTR_MAX};
    if (roots->archive_start != NO_FIELD && roots->archive_end != NO_FIELD)
        layout->archive = (struct range){peek(roots->archive_start),
                                         peek(roots->archive_end) - peek(roots->archive_start)};
    if (layout->pool.source_file_index == NO_FIELD && layout->klass.source_file_index == NO_FIELD)
        return LACKS "_source_file_name_index";
    return read_heaps(roots, layout) ? NULL : LACKS "the way to the code heaps";
}

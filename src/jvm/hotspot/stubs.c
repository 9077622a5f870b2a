#include "jvm/hotspot/stubs.h"

#include <string.h>

static void copy_blob_name(const struct layout *layout, struct blob blob,
                           char to[static STUB_NAME_BYTES])
{
    const uintptr_t name = may_be_named_by_signature(layout, blob.address)
                               ? (uintptr_t)NAME_OF_ADAPTERS
                               : peek(blob.address + layout->blob.name);
    size_t length = 0;
    while (length < STUB_NAME_BYTES - 1 && (to[length] = (char)peek8(name + length)))
        length++;
    to[length] = '\0';
}

static struct blob blob_of_stub(const struct layout *layout, uintptr_t pc)
{
    const struct blob blob = range_has(layout->interpreter, pc) ? (struct blob){0, BLOB_NONE}
                                                                : midp_find_blob(layout, pc);
    return is_java(blob) ? (struct blob){0, BLOB_NONE} : blob;
}

static bool may_hold_many(const struct layout *layout, struct blob blob)
{
    return (intptr_t)frame_size(layout, blob) <= 0 && blob.kind != BLOB_UPCALL &&
           !may_be_named_by_signature(layout, blob.address);
}

/* An adapter's event adds the signature to the blob's name. */
static bool is_one_of_many(const struct layout *layout, struct blob blob, const char *name)
{
    char blob_name[STUB_NAME_BYTES];
    copy_blob_name(layout, blob, blob_name);
    return may_hold_many(layout, blob) && strncmp(name, blob_name, strlen(blob_name)) != 0;
}

void midp_note_stub(struct stub_names *stubs, const struct layout *layout, const char *name,
                    struct range code)
{
    const struct blob blob = blob_of_stub(layout, code.start);
    if (!blob.address || !is_one_of_many(layout, blob, name))
        return;
    const unsigned index = atomic_fetch_add_explicit(&stubs->count, 1, memory_order_relaxed);
    if (index >= MOST_NAMED_STUBS)
        return;
    strncpy(stubs->names[index], name, STUB_NAME_BYTES - 1);
    stubs->code[index].start = code.start;
    /* Pairs with code_of(), whose caller could otherwise copy half a name. */
    atomic_store_explicit(&stubs->code[index].size, code.size, memory_order_release);
}

static unsigned count_of(const struct stub_names *stubs)
{
    const unsigned count = atomic_load_explicit(&stubs->count, memory_order_relaxed);
    return count < MOST_NAMED_STUBS ? count : MOST_NAMED_STUBS;
}

/* Empty while the entry is being written. */
static struct range code_of(const struct stub_names *stubs, unsigned index)
{
    const uintptr_t size = atomic_load_explicit(&stubs->code[index].size, memory_order_acquire);
    return (struct range){size ? stubs->code[index].start : 0, size};
}

uintptr_t midp_find_stub_by_start(const struct stub_names *stubs, bool (*matches)(uintptr_t start))
{
    for (unsigned i = 0, count = count_of(stubs); i < count; i++) {
        const struct range code = code_of(stubs, i);
        if (code.size && matches(code.start))
            return code.start;
    }
    return 0;
}

static bool find_named(const struct stub_names *stubs, uintptr_t pc, struct stub *stub)
{
    for (unsigned i = 0, count = count_of(stubs); i < count; i++) {
        const struct range code = code_of(stubs, i);
        if (range_has(code, pc)) {
            stub->start = code.start;
            memcpy(stub->name, stubs->names[i], STUB_NAME_BYTES);
            return true;
        }
    }
    return false;
}

bool midp_find_stub(const struct stub_names *stubs, const struct layout *layout, uintptr_t pc,
                    struct stub *stub)
{
    const struct blob blob = blob_of_stub(layout, pc);
    if (!blob.address || (may_hold_many(layout, blob) && find_named(stubs, pc, stub)))
        return blob.address != 0;
    stub->start = blob.address;
    copy_blob_name(layout, blob, stub->name);
    return true;
}

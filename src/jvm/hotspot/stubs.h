/*
 * The names of the JVM's stubs. Most are their blobs' names. But a few blobs hold many stubs each,
 * and only JVMTI's events say where those are. Such a blob is never freed.
 */
#ifndef MIDP_HOTSPOT_STUBS_H
#define MIDP_HOTSPOT_STUBS_H

#include "base/atomics.h"
#include "jvm/hotspot/code.h"

/* Nearly all are vtable stubs. Any more go by the name of their blob. */
#define MOST_NAMED_STUBS 2048
#define STUB_NAME_BYTES 64

struct stub_names {
    atomic_uint count; /* may pass the limit */
    struct {
        uintptr_t start;
        _Atomic uintptr_t size; /* 0 until the entry is complete */
    } code[MOST_NAMED_STUBS];
    char names[MOST_NAMED_STUBS][STUB_NAME_BYTES];
};

struct stub {
    uintptr_t start;
    char name[STUB_NAME_BYTES];
};

/* For JVMTI's DynamicCodeGenerated, on any thread. */
void midp_note_stub(struct stub_names *stubs, const struct layout *layout, const char *name,
                    struct range code);

/* The start of the first noted stub that `matches` takes, or 0. */
uintptr_t midp_find_stub_by_start(const struct stub_names *stubs, bool (*matches)(uintptr_t start));

/* Signal-safe. False if `pc` is in a method's code, in the interpreter or in a library. */
bool midp_find_stub(const struct stub_names *stubs, const struct layout *layout, uintptr_t pc,
                    struct stub *stub);

#endif

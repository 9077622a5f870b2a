/* Reserved address space that grows in place, so that lock-free readers never see it move. */
#ifndef MIDP_REGION_H
#define MIDP_REGION_H

#include "base/atomics.h"

#include <methodid/diagnostics.h>

#define HUGE_PAGE ((size_t)2 << 20)

struct accounts;

enum region_access {
    /* Holds pointers to the heap, so LeakSanitizer scans it. */
    REGION_LEAK_ROOT,
    /* Reads as zeros beyond what is committed, so any index may be read unchecked. */
    REGION_ALL_READABLE,
};

struct region {
    char *base;
    _Atomic size_t committed;
    size_t reserved;
    char *mapping; /* `base` is this, aligned */
    mid_tag tag;
    enum region_access access;
};

bool midp_region_reserve(struct region *region, mid_tag tag, enum region_access access,
                         size_t size);

/* Makes the first `size` bytes writable; new bytes are 0. False if there is no room for that. */
bool midp_region_commit(struct accounts *accounts, struct region *region, size_t size);

/* Accepts a zeroed region. */
void midp_region_release(struct accounts *accounts, struct region *region);

static inline size_t region_committed(const struct region *region)
{
    return atomic_load_explicit(&region->committed, memory_order_relaxed);
}

#endif

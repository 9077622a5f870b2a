#include "base/region.h"

#include "base/accounts.h"
#include "base/hot.h"
#include "base/sanitizers.h"

#include <sys/mman.h>

#define LARGEST_BASE_PAGE ((size_t)64 << 10)

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The unit in which a region of this size is aligned and committed. */
static size_t page_for(size_t size)
{
    return size > HUGE_PAGE ? HUGE_PAGE : LARGEST_BASE_PAGE;
}

bool midp_region_reserve(struct region *region, mid_tag tag, enum region_access access, size_t size)
{
    size_t page = page_for(size), reserved = round_up(size, page);
    int protection = access == REGION_ALL_READABLE ? PROT_READ : PROT_NONE;
    char *mapping = mmap(NULL, reserved + page, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    region->mapping = mapping;
    region->base = mapping + (round_up((uintptr_t)mapping, page) - (uintptr_t)mapping);
    region->reserved = reserved;
    region->tag = tag;
    region->access = access;
    /* LeakSanitizer scans only the part that is readable at the time. */
    if (access == REGION_LEAK_ROOT && __lsan_register_root_region)
        __lsan_register_root_region(region->base, reserved);
    return true;
}

IN_REGISTERING bool midp_region_commit(struct accounts *accounts, struct region *region,
                                       size_t size)
{
    size_t committed = region_committed(region);
    if (size <= committed)
        return true;
    if (size > region->reserved)
        return false;

    size_t target = round_up(size, page_for(size));
    if (mprotect(region->base + committed, target - committed, PROT_READ | PROT_WRITE) != 0)
        return false;
    /* Only advice: a large table is read at random, and would miss the TLB on most reads. */
    if (page_for(size) == HUGE_PAGE)
        madvise(region->base + committed, target - committed, MADV_HUGEPAGE);
    atomic_store_explicit(&region->committed, target, memory_order_relaxed);
    midp_account(accounts, region->tag, region->base, committed, target);
    return true;
}

void midp_region_release(struct accounts *accounts, struct region *region)
{
    if (!region->mapping)
        return;
    size_t committed = region_committed(region);
    if (committed > 0)
        midp_account(accounts, region->tag, region->base, committed, 0);
    if (region->access == REGION_LEAK_ROOT && __lsan_unregister_root_region)
        __lsan_unregister_root_region(region->base, region->reserved);
    /* Poison would outlive the mapping and be blamed on the next one. */
    asan_unpoison(region->base, committed);
    munmap(region->mapping, region->reserved + page_for(region->reserved));
}

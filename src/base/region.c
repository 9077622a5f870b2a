#include "base/region.h"

#include "base/accounts.h"
#include "base/sanitizers.h"

#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define LARGEST_BASE_PAGE ((size_t)64 << 10)

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

bool midp_region_reserve(struct region *region, mid_tag tag, enum region_access access, size_t size)
{
    size_t reserved = round_up(size, HUGE_PAGE);
    int protection = access == REGION_ALL_READABLE ? PROT_READ : PROT_NONE;
    char *mapping =
        mmap(NULL, reserved + HUGE_PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    region->mapping = mapping;
    region->base = mapping + (round_up((uintptr_t)mapping, HUGE_PAGE) - (uintptr_t)mapping);
    region->reserved = reserved;
    region->tag = tag;
    region->access = access;
    /* LeakSanitizer scans only the part that is readable at the time. */
    if (access == REGION_LEAK_ROOT && __lsan_register_root_region)
        __lsan_register_root_region(region->base, reserved);
    return true;
}

bool midp_region_commit(struct accounts *accounts, struct region *region, size_t size)
{
    size_t committed = region_committed(region);
    if (size <= committed)
        return true;
    if (size > region->reserved)
        return false;

    bool huge = size > HUGE_PAGE;
    size_t target = round_up(size, huge ? HUGE_PAGE : LARGEST_BASE_PAGE);
    if (mprotect(region->base + committed, target - committed, PROT_READ | PROT_WRITE) != 0)
        return false;
    /* Only advice: a large table is read at random, and would miss the TLB on most reads. */
    if (huge)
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
    munmap(region->mapping, region->reserved + HUGE_PAGE);
}

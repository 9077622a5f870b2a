#include "base/slab.h"

#include "base/sanitizers.h"

static size_t units_for(size_t size)
{
    return (size + SLAB_UNIT - 1) / SLAB_UNIT;
}

void *midp_slab_allocate(struct accounts *accounts, struct slab *slab, size_t size)
{
    size_t units = units_for(size);
    if (size <= SLAB_LARGEST && slab->free_lists[units]) {
        void **recycled = slab->free_lists[units];
        asan_unpoison(recycled, units * SLAB_UNIT);
        slab->free_lists[units] = *recycled;
        return recycled;
    }
    size_t end = slab->used + units * SLAB_UNIT;
    if (size > SLAB_LARGEST || end > slab->region.reserved)
        return midp_allocate(accounts, MID_TAG_BLOCKS, size);
    if (!midp_region_commit(accounts, &slab->region, end))
        return NULL;
    void *memory = slab->region.base + slab->used;
    slab->used = end;
    return memory;
}

void midp_slab_free(struct accounts *accounts, struct slab *slab, void *memory, size_t size)
{
    if (!memory || (uintptr_t)memory - (uintptr_t)slab->region.base >= slab->used) {
        midp_free(accounts, MID_TAG_BLOCKS, memory, size);
        return;
    }
    size_t units = units_for(size);
    midp_overwrite(accounts, memory, size);
    *(void **)memory = slab->free_lists[units];
    slab->free_lists[units] = memory;
    asan_poison(memory, units * SLAB_UNIT);
}

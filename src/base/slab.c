#include "base/slab.h"

#include "base/sanitizers.h"

#define CHUNK_UNITS 64
#define CHUNKS_A_GROUP 42
#define CHUNK_BYTES ((size_t)CHUNK_UNITS * SLAB_UNIT)

struct chunk {
    uint64_t free_units;
    struct cds_list_head link;
};

/* The records are kept apart from the units, so that they take no room from a chunk. */
struct group {
    char units[CHUNKS_A_GROUP][CHUNK_BYTES];
    _Alignas(CACHE_LINE) struct chunk chunks[CHUNKS_A_GROUP];
};

bool midp_slab_init(struct slab *slab, size_t size)
{
    for (size_t units = 0; units <= SLAB_LARGEST_UNITS; units++)
        CDS_INIT_LIST_HEAD(&slab->chunks[units]);
    return midp_region_reserve(&slab->region, MID_TAG_BLOCKS, REGION_LEAK_ROOT, size);
}

static size_t units_for(size_t size)
{
    return (size + SLAB_UNIT - 1) / SLAB_UNIT;
}

static uint64_t run_of(size_t units, size_t first)
{
    return ((UINT64_C(1) << units) - 1) << first;
}

/* The bits at which a run of at least that many set bits starts. */
static uint64_t run_starts(uint64_t bits, size_t units)
{
    for (size_t known = 1, step; known < units; known += step) {
        step = known < units - known ? known : units - known;
        bits &= bits >> step;
    }
    return bits;
}

static size_t longest_run(uint64_t bits)
{
    size_t units = 0;
    for (; bits != 0 && units < SLAB_LARGEST_UNITS; units++)
        bits &= bits >> 1;
    return units;
}

static void set_free_units(struct slab *slab, struct chunk *chunk, uint64_t free_units)
{
    chunk->free_units = free_units;
    cds_list_move(&chunk->link, &slab->chunks[longest_run(free_units)]);
}

static struct group *group_of(const struct slab *slab, const void *address)
{
    size_t index = (size_t)((const char *)address - slab->region.base) / sizeof(struct group);
    return (struct group *)slab->region.base + index;
}

/* The tightest fit, which leaves long runs to large arrays. */
static struct chunk *chunk_with_room(struct slab *slab, size_t units)
{
    for (; units <= SLAB_LARGEST_UNITS; units++) {
        if (!cds_list_empty(&slab->chunks[units]))
            return cds_list_first_entry(&slab->chunks[units], struct chunk, link);
    }
    return NULL;
}

static bool add_group(struct accounts *accounts, struct slab *slab)
{
    if (!midp_region_commit(accounts, &slab->region, slab->used + sizeof(struct group)))
        return false;
    struct group *group = (struct group *)(slab->region.base + slab->used);
    slab->used += sizeof *group;
    for (struct chunk *chunk = group->chunks; chunk < group->chunks + CHUNKS_A_GROUP; chunk++) {
        chunk->free_units = UINT64_MAX;
        cds_list_add_tail(&chunk->link, &slab->chunks[SLAB_LARGEST_UNITS]);
    }
    return true;
}

void *midp_slab_allocate(struct accounts *accounts, struct slab *slab, size_t size)
{
    size_t units = units_for(size);
    struct chunk *chunk = chunk_with_room(slab, units);
    if (!chunk) {
        if (units > SLAB_LARGEST_UNITS || slab->used + sizeof(struct group) > slab->region.reserved)
            return midp_allocate(accounts, MID_TAG_BLOCKS, size);
        if (!add_group(accounts, slab))
            return NULL;
        chunk = chunk_with_room(slab, units);
    }
    size_t first = (size_t)__builtin_ctzll(run_starts(chunk->free_units, units));
    set_free_units(slab, chunk, chunk->free_units & ~run_of(units, first));
    struct group *group = group_of(slab, chunk);
    char *memory = &group->units[chunk - group->chunks][first * SLAB_UNIT];
    asan_unpoison(memory, units * SLAB_UNIT);
    return memory;
}

void midp_slab_free(struct accounts *accounts, struct slab *slab, void *memory, size_t size)
{
    if (!memory || (uintptr_t)memory - (uintptr_t)slab->region.base >= slab->used) {
        midp_free(accounts, MID_TAG_BLOCKS, memory, size);
        return;
    }
    struct group *group = group_of(slab, memory);
    size_t unit = (size_t)((char *)memory - (char *)group->units) / SLAB_UNIT;
    struct chunk *chunk = &group->chunks[unit / CHUNK_UNITS];
    set_free_units(slab, chunk, chunk->free_units | run_of(units_for(size), unit % CHUNK_UNITS));
    midp_overwrite(accounts, memory, size);
    asan_poison(memory, units_for(size) * SLAB_UNIT);
}

#include "locate.h"

#define NEAR_BYTES 16
#define LOWEST_ADDRESS 4096
#define HIGHEST_ADDRESS (UINT64_C(1) << 56)

/* Memory is reused and nested, so an address can match several pieces. The highest rank wins. */
enum rank {
    RANK_NONE,
    RANK_SPARE,
    RANK_NEAR_FREED,
    RANK_NEAR,
    RANK_FREED,
    RANK_IN_USE,
};

struct search {
    uintptr_t address;
    enum rank rank;
    struct location best;
};

static void offer(struct search *search, enum rank rank, struct location location)
{
    if (rank > search->rank) {
        search->rank = rank;
        search->best = location;
    }
}

static void try_region(struct search *search, enum rank rank, const char *what, mid_tag tag,
                       const void *start, size_t size)
{
    if (search->address - (uintptr_t)start < size)
        offer(search, rank,
              (struct location){MID_WORD_IN_REGION, what, tag, (uintptr_t)start, size, 0,
                                BLOCK_FREE});
}

static void try_mapping(struct search *search, const char *what, const struct region *region)
{
    try_region(search, RANK_SPARE, what, region->tag, region->base, region_committed(region));
}

static void try_tables(struct search *search, const mid_registry *registry, bool in_section)
{
    const struct readers *readers = &registry->readers;
    try_region(search, RANK_IN_USE, "registry", MID_TAG_OTHER, registry, sizeof *registry);
    try_region(search, RANK_IN_USE, "reader pool", MID_TAG_READERS, readers->pool,
               readers->count * sizeof *readers->pool);
    try_mapping(search, "directory", &registry->directory);
    try_mapping(search, "block table", &registry->blocks.region);
    try_mapping(search, "class table", &registry->classes.region);
    try_mapping(search, "loader table", &registry->loaders.region);
    try_mapping(search, "handle slab", &registry->slab.region);
    try_mapping(search, "recorded stacks", &registry->stacks);
    for (unsigned shard = 0; in_section && shard < INDEX_SHARDS; shard++) {
        const struct index_table *table = index_table(&registry->index, shard);
        if (table)
            try_region(search, RANK_IN_USE, "index", MID_TAG_INDEX, table,
                       index_table_size(table->capacity));
    }
}

struct extents {
    mid_id first_id;
    enum block_stage stage;
    uintptr_t starts[PIECES];
    size_t sizes[PIECES];
};

/* False if the header is being reused. Pairs with fill_header() in block.c. */
static bool read_extents(const struct block *block, struct extents *extents)
{
    extents->first_id = atomic_load_explicit(&block->first_id, memory_order_acquire);
    extents->stage = atomic_load_explicit(&block->stage, memory_order_acquire);
    for (enum piece piece = 0; piece < PIECES; piece++) {
        extents->starts[piece] =
            atomic_load_explicit(&block->piece_starts[piece], memory_order_acquire);
        extents->sizes[piece] =
            atomic_load_explicit(&block->piece_sizes[piece], memory_order_acquire);
    }
    return extents->first_id != 0 && extents->first_id == block_first_id(block);
}

static void try_piece(struct search *search, const struct extents *extents, enum piece piece)
{
    static const char *const names[PIECES] = {"handles", "symbols", "line tables"};
    bool freed = extents->starts[piece] > HIGHEST_ADDRESS;
    uintptr_t start = freed ? ~extents->starts[piece] : extents->starts[piece];
    size_t size = extents->sizes[piece];
    if (size == 0 || search->address - (start - NEAR_BYTES) >= NEAR_BYTES + size + NEAR_BYTES)
        return;
    bool inside = search->address - start < size;
    enum rank rank_inside = freed ? RANK_FREED : RANK_IN_USE;
    enum rank rank_near = freed ? RANK_NEAR_FREED : RANK_NEAR;
    offer(search, inside ? rank_inside : rank_near,
          (struct location){inside ? MID_WORD_IN_BLOCK : MID_WORD_NEAR_BLOCK, names[piece],
                            piece_tag(piece), start, size, extents->first_id,
                            freed ? BLOCK_FREE : extents->stage});
}

const struct klass *midp_published_class(const mid_registry *registry, mid_id id)
{
    return id_is_published(registry, id) ? block_of(registry, id)->klass : NULL;
}

static void try_names(struct search *search, const struct klass *klass)
{
    if (!klass)
        return;
    try_region(search, RANK_IN_USE, "names of a class", MID_TAG_SYMBOLS, klass->base.names,
               klass->base.names_size);
    const struct loader *loader = class_loader(klass);
    if (loader)
        try_region(search, RANK_IN_USE, "name of a loader", MID_TAG_SYMBOLS, loader->base.names,
                   loader->base.names_size);
}

static void try_block(struct search *search, const mid_registry *registry,
                      const struct block *block, bool in_section)
{
    struct extents extents;
    if (!read_extents(block, &extents))
        return;
    if (search->address - (uintptr_t)block < sizeof *block)
        offer(search, RANK_IN_USE,
              (struct location){MID_WORD_BLOCK_HEADER, "header", MID_TAG_BLOCKS, (uintptr_t)block,
                                sizeof *block, extents.first_id, extents.stage});
    for (enum piece piece = 0; piece < PIECES; piece++)
        try_piece(search, &extents, piece);
    if (in_section)
        try_names(search, midp_published_class(registry, extents.first_id));
}

struct location midp_locate(const mid_registry *registry, uintptr_t address, bool in_section)
{
    struct search search = {.address = address};
    if (address < LOWEST_ADDRESS || address > HIGHEST_ADDRESS)
        return search.best;
    try_tables(&search, registry, in_section);
    uint32_t end = table_end(&registry->blocks);
    for (uint32_t index = VALUE_FIRST_INDEX; index < end && search.rank < RANK_IN_USE; index++)
        try_block(&search, registry, table_record(&registry->blocks, index), in_section);
    return search.best;
}

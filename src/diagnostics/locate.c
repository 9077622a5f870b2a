#include "diagnostics/locate.h"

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

static void try_tables(struct search *search, const struct atlas *atlas, bool in_section)
{
    const struct view *view = atlas->view;
    const struct readers *readers = &view->readers;
    try_region(search, RANK_IN_USE, "registry", MID_TAG_OTHER, atlas->registry,
               atlas->registry_size);
    try_region(search, RANK_IN_USE, "reader pool", MID_TAG_READERS, readers->pool,
               reader_pool_size(readers->count));
    try_mapping(search, "directory", &view->directory_region);
    try_mapping(search, "block table", &view->blocks.region);
    try_mapping(search, "class table", &view->classes.region);
    try_mapping(search, "loader table", &view->loaders.region);
    try_mapping(search, "handle slab", atlas->slab);
    try_mapping(search, "recorded stacks", &view->stacks);
    const struct newborn_table *newborns = newborn_table(&view->nursery);
    if (newborns)
        try_region(search, RANK_IN_USE, "index of newly sighted methods", MID_TAG_INDEX, newborns,
                   newborn_table_size(newborns->homes));
    const struct arena *arena = atomic_load_explicit(&view->nursery.arena, memory_order_acquire);
    if (in_section && arena)
        try_region(search, RANK_SPARE, "reserve", MID_TAG_SYMBOLS, arena->bytes, arena->size);
    for (unsigned shard = 0; in_section && shard < INDEX_SHARDS; shard++) {
        const struct index_table *table = index_table(&view->index, shard);
        if (table)
            try_region(search, RANK_IN_USE, "index", MID_TAG_INDEX, table, table->bytes);
    }
}

struct extents {
    mid_id first_id;
    enum block_state state;
    uintptr_t starts[PIECES];
    size_t sizes[PIECES];
};

/* False if the header is being reused. Pairs with fill_view() in runtime/block.c. */
static bool read_extents(const struct block_view *block, struct extents *extents)
{
    extents->first_id = atomic_load_explicit(&block->first_id, memory_order_acquire);
    extents->state = atomic_load_explicit(&block->state, memory_order_acquire);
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
                            freed ? BLOCK_FREE : extents->state});
}

const struct class_view *midp_published_class(const struct view *view, mid_id id)
{
    return id_is_published(view, id) ? view_block(view, id)->klass : NULL;
}

static void try_names(struct search *search, const struct class_view *klass)
{
    if (!klass)
        return;
    try_region(search, RANK_IN_USE, "names of a class", MID_TAG_SYMBOLS,
               unloadable_names(&klass->base), unloadable_names_size(&klass->base));
    const struct unloadable *loader = class_loader(klass);
    if (loader)
        try_region(search, RANK_IN_USE, "name of a loader", MID_TAG_SYMBOLS,
                   unloadable_names(loader), unloadable_names_size(loader));
}

/* In a read section. Each method of a shared block has a piece of its own. */
static void try_sighted(struct search *search, const struct view *view, struct extents extents)
{
    const struct block_view *block = view_block(view, extents.first_id);
    for (uint32_t offset = 0; id_is_published(view, extents.first_id + offset) && block->is_shared;
         offset++) {
        const struct sighted_symbols *symbols = block_sighted_symbols(block, offset);
        extents.starts[PIECE_SYMBOLS] = (uintptr_t)symbols;
        extents.sizes[PIECE_SYMBOLS] = sighted_size(symbols);
        try_piece(search, &extents, PIECE_SYMBOLS);
    }
}

static void try_spare(struct search *search, const struct extents *extents)
{
    for (enum piece piece = 0; piece < PIECES; piece++)
        try_region(search, RANK_IN_USE, "reserve", piece_tag(piece), (void *)extents->starts[piece],
                   extents->sizes[piece]);
}

static void try_block(struct search *search, const struct view *view,
                      const struct block_view *block, bool in_section)
{
    struct extents extents;
    if (!read_extents(block, &extents))
        return;
    if (extents.state == BLOCK_SPARE) {
        try_spare(search, &extents);
        return;
    }
    if (search->address - (uintptr_t)block < view->blocks.record_size)
        offer(search, RANK_IN_USE,
              (struct location){MID_WORD_BLOCK_HEADER, "header", MID_TAG_BLOCKS, (uintptr_t)block,
                                view->blocks.record_size, extents.first_id, extents.state});
    for (enum piece piece = 0; piece < PIECES; piece++)
        try_piece(search, &extents, piece);
    if (in_section) {
        try_names(search, midp_published_class(view, extents.first_id));
        try_sighted(search, view, extents);
    }
}

struct location midp_locate(const struct atlas *atlas, uintptr_t address, bool in_section)
{
    struct search search = {.address = address};
    if (address < LOWEST_ADDRESS || address > HIGHEST_ADDRESS)
        return search.best;
    const struct view *view = atlas->view;
    try_tables(&search, atlas, in_section);
    uint32_t end = table_end(&view->blocks);
    for (uint32_t index = VALUE_FIRST_INDEX; index < end && search.rank < RANK_IN_USE; index++)
        try_block(&search, view, table_record(&view->blocks, index), in_section);
    return search.best;
}

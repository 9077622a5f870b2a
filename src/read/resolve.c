/* IDs -> handles and symbols. Signal-safe. */
#include "base/sized.h"
#include "read/layout.h"
#include "read/view.h"

#define PREFETCH_STEP ((size_t)8)

static inline void read_method_symbols(const struct block_view *block, uint32_t offset,
                                       mid_method_info *info)
{
    const char *symbols = block_piece(block, PIECE_SYMBOLS);
    if (symbols) {
        const struct wide_symbol symbol = symbol_at(symbols, block->has_wide_symbols, offset);
        info->name = symbols + symbol.name_at;
        info->signature = symbols + symbol.signature_at;
        info->modifiers = symbol.modifiers;
        info->word = symbol.word;
    } else {
        info->name = info->signature = "";
        info->modifiers = 0;
        info->word = 0;
    }
}

static inline void read_lines(const struct block_view *block, uint32_t offset,
                              mid_method_info *info)
{
    const uint32_t *starts = block_piece(block, PIECE_LINES);
    info->lines = NULL;
    info->line_count = 0;
    if (!starts || lines_are_dropped(block) || starts[offset] == starts[offset + 1])
        return;
    info->lines = (const mid_line *)&starts[block_capacity(block) + 1] + starts[offset];
    info->line_count = starts[offset + 1] - starts[offset];
}

static inline void read_class(const struct class_view *klass, mid_method_info *info)
{
    const struct unloadable *loader = class_loader(klass);
    info->klass = klass->base.value;
    info->cookie = class_cookie(klass);
    const char *names = unloadable_names(&klass->base);
    info->class_name = names ? names : "";
    info->source_file = names ? names + klass->base.name_length + 1 : "";
    info->loader = loader ? loader->value : MID_NO_LOADER;
    info->loader_name = loader ? unloadable_name(loader) : "";
}

/* After read_class(), whose names the method may have replaced. */
static inline void read_sighted(const struct block_view *block, uint32_t offset,
                                mid_method_info *info)
{
    const struct sighted_symbols *symbols = block_sighted_symbols(block, offset);
    info->modifiers = symbols->modifiers;
    info->word = 0;
    if (symbols->has_word)
        memcpy(&info->word, sighted_word_place(symbols), sizeof info->word);
    info->line_count = lines_are_dropped(block) ? 0 : symbols->line_count;
    info->lines = info->line_count > 0 ? symbols->lines : NULL;
    info->name = sighted_name(symbols);
    info->signature = info->name + symbols->name_length + 1;
    const char *class_name = sighted_class_name(symbols);
    if (symbols->class_name_length > 0)
        info->class_name = class_name;
    if (symbols->source_file_length > 0)
        info->source_file = class_name + symbols->class_name_length + 1;
}

static void set_unknown(mid_method_info *info, mid_state state)
{
    *info = (mid_method_info){.state = state};
    info->name = info->signature = info->class_name = info->source_file = info->loader_name = "";
}

/* What a batch reads of the view once, instead of after each acquiring load. */
struct lookup {
    const struct view *view;
    struct directory directory;
    struct table blocks;
    bool unswept;
};

static inline struct lookup begin_lookup(const struct view *view)
{
    return (struct lookup){view, view->directory, table_copy(&view->blocks),
                           unloads_are_unswept(view)};
}

/* True if the ID is stale. */
static inline __attribute__((always_inline)) bool resolve(const struct lookup *lookup, mid_id id,
                                                          mid_method_info *info)
{
    const struct directory_entry *entry = directory_entry(lookup->directory, id);
    uint64_t key = directory_key(entry);
    mid_handle handle = 0;
    if (caa_likely(key_is_live(lookup->directory, key, id))) {
        handle = handle_under_live_key(lookup->view, entry, key, id, lookup->unswept);
    } else if (!key_is_published(lookup->directory, key, id)) {
        bool stale = id_was_reclaimed(lookup->view, key, id);
        set_unknown(info, stale ? MID_STALE : MID_INVALID);
        return stale;
    }
    /* The state follows from one load of the handle, so the record cannot be torn. */
    info->handle = handle;
    info->state = handle ? MID_LIVE : MID_UNLOADED;
    const struct block_view *block = table_record(&lookup->blocks, value_index(id));
    read_class(block->klass, info);
    if (block->is_shared) {
        read_sighted(block, value_low(id), info);
    } else {
        read_method_symbols(block, value_low(id), info);
        read_lines(block, value_low(id), info);
    }
    return false;
}

void midp_resolve(const struct view *view, mid_id id, mid_method_info *info)
{
    const struct lookup lookup = begin_lookup(view);
    resolve(&lookup, id, info);
}

/* A record is read from five places. These start the misses for a later ID, in two steps. */
static inline void prefetch_block(const struct lookup *lookup, mid_id id)
{
    __builtin_prefetch(directory_entry(lookup->directory, id));
    __builtin_prefetch(table_record(&lookup->blocks, value_index(id)));
}

static inline void prefetch_names(const struct lookup *lookup, mid_id id)
{
    uint64_t key = directory_key(directory_entry(lookup->directory, id));
    if (key_is_published(lookup->directory, key, id)) {
        const struct block_view *block = table_record(&lookup->blocks, value_index(id));
        __builtin_prefetch(&block->klass->base.names);
        __builtin_prefetch((void *)((uintptr_t)block_piece(block, PIECE_SYMBOLS) +
                                    value_low(id) * sizeof(struct narrow_symbol)));
    }
}

static void resolve_all(struct view *view, const mid_id *ids, size_t count, mid_method_info *infos)
{
    const struct lookup lookup = begin_lookup(view);
    uint64_t stale = 0;
    for (size_t i = 1; i < count && i < 2 * PREFETCH_STEP; i++)
        prefetch_block(&lookup, ids[i]);
    for (size_t i = 1; i < count && i < PREFETCH_STEP; i++)
        prefetch_names(&lookup, ids[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_STEP < count)
            prefetch_block(&lookup, ids[i + 2 * PREFETCH_STEP]);
        if (i + PREFETCH_STEP < count)
            prefetch_names(&lookup, ids[i + PREFETCH_STEP]);
        stale += resolve(&lookup, ids[i], &infos[i]);
    }
    count_up(&view->stale_resolves, stale);
}

/* For another release's struct. Without a view, the caller still gets strings it can print. */
static __attribute__((noinline)) void resolve_by_copying(struct view *view, const mid_id *ids,
                                                         size_t count, char *infos,
                                                         size_t info_size)
{
    mid_method_info ours[PREFETCH_STEP];
    for (size_t done = 0; done < count; done += PREFETCH_STEP) {
        const size_t part = count - done < PREFETCH_STEP ? count - done : PREFETCH_STEP;
        if (view)
            resolve_all(view, ids + done, part, ours);
        for (size_t i = 0; i < part; i++) {
            if (!view)
                set_unknown(&ours[i], MID_INVALID);
            sized_copy(infos + (done + i) * info_size, info_size, &ours[i], sizeof *ours);
        }
    }
}

mid_status mid_resolve_batch(const mid_section *section, const mid_id *ids, size_t count,
                             mid_method_info *infos, size_t info_size)
{
    PASS_ON(reader_of(section), mid_resolve_batch, section, ids, count, infos, info_size);
    if (count > MID_MAX_BATCH)
        return MID_E_LIMIT;
    if ((count > 0 && (!ids || !infos)) || !IS_SIZE_OF(mid_method_info, info_size))
        return MID_E_ARGUMENT;
    struct view *view = section && section->reader ? section->reader->view : NULL;
    if (caa_likely(view && info_size == sizeof *infos))
        resolve_all(view, ids, count, infos);
    else
        resolve_by_copying(view, ids, count, (char *)infos, info_size);
    return view ? MID_OK : MID_E_ARGUMENT;
}

mid_status mid_resolve(const mid_section *section, mid_id id, mid_method_info *info,
                       size_t info_size)
{
    mid_status status = mid_resolve_batch(section, &id, 1, info, info_size);
    if (status != MID_OK || info->state == MID_LIVE || info->state == MID_UNLOADED)
        return status;
    return info->state == MID_STALE ? MID_E_STALE : MID_E_INVALID;
}

uint32_t mid_line_at(const mid_method_info *info, int64_t location)
{
    /* Ties are broken as HotSpot breaks them, so that a line is the one in its stack traces. */
    const mid_line *nearest = NULL;
    for (size_t i = 0; info && i < info->line_count; i++) {
        const mid_line *entry = &info->lines[i];
        if (entry->location == location)
            return entry->line;
        if (entry->location < location && (!nearest || entry->location >= nearest->location))
            nearest = entry;
    }
    return nearest ? nearest->line : 0;
}

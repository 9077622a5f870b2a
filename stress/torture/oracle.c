#include "oracle.h"

#include "metadata.h"
#include "script.h"

static inline bool lines_are_right(method_key key, const mid_method_info *info)
{
    if (info->line_count == 0)
        return true;
    if (info->line_count != line_count_of(key))
        return false;
    for (uint32_t position = 0; position < info->line_count; position++) {
        mid_line line = line_of(key, position);
        if (memcmp(&info->lines[position], &line, sizeof line) != 0)
            return false;
    }
    return true;
}

static inline __attribute__((always_inline)) bool symbols_are_right(method_key key,
                                                                    const mid_method_info *info)
{
    return is_spelled(info->name, spelling_of(key)) && info->modifiers == modifiers_of(key) &&
           info->word == word_of(key) &&
           is_spelled(info->signature, spelling_in(info->class_name)) &&
           (info->loader == MID_NO_LOADER
                ? info->loader_name[0] == '\0'
                : is_spelled(info->source_file, spelling_in(info->loader_name))) &&
           lines_are_right(key, info);
}

static inline void check_against_record(mid_id id, method_key key, const mid_method_info *info,
                                        moment asked)
{
    const struct block_record *block = ledger_block(key);
    mid_id first_id = recall(&block->first_id);
    bool is_its_own = first_id + key_offset(key) == id && recall(&block->klass) == info->klass &&
                      recall(&block->loader) == info->loader;
    bool lines_allowed = info->line_count > 0
                             ? !happened_by(recall(&block->lines_dropped_at), asked)
                             : line_count_of(key) == 0 || recall(&block->lines_dropping_at) != 0;
    if (first_id == 0 || !ledger_has(key))
        return;
    if (!is_its_own)
        violated_by(WRONG_ID, "the method was registered with another ID, class or loader", id,
                    key);
    if (!lines_allowed)
        violated_by(WRONG_NAME, "a line table is missing, or is there after its drop", id, key);
}

static inline bool metadata_serves(mid_handle handle, method_key key)
{
    const struct metadata *metadata = metadata_at(handle);
    return metadata && (metadata->key == key || recall(&metadata->heir) == key);
}

static inline void check_metadata(mid_id id, method_key key, mid_handle handle)
{
    if (recall(&ledger_block(key)->noticed_at) != 0 || !ledger_has(key) ||
        !metadata_serves(handle, key))
        violated_by(FREED_METADATA, "a handle's metadata was freed before the section ended", id,
                    key);
}

void check_not_ended(mid_id id, method_key key, moment asked)
{
    if (happened_by(recall(&ledger_method(key)->ended_at), asked) && ledger_has(key))
        violated_by(LIVE_AFTER_UNLOAD, "live after its unload or retirement had returned", id, key);
}

void check_live(mid_id id, method_key key, mid_handle handle, moment asked)
{
    check_not_ended(id, key, asked);
    check_metadata(id, key, handle);
    if (handle != 0 && happened_by(recall(&metadata_at(handle)->left_at), asked) &&
        metadata_serves(handle, key))
        violated_by(LIVE_AFTER_UNLOAD, "the old handle, after a rebind had returned", id, key);
}

void check_not_live(mid_id id, method_key key)
{
    if (recall(&ledger_method(key)->ending_at) == 0 && ledger_has(key))
        violated_by(WRONG_STATE, "not live, though nothing has unloaded or retired it", id, key);
}

void check_blank(mid_id id, method_key key, const mid_method_info *info)
{
    if (info->handle || info->klass || info->line_count || info->cookie || info->word ||
        info->name[0] || info->signature[0] || info->class_name[0] || info->source_file[0] ||
        info->loader_name[0])
        violated_by(WRONG_NAME, "a stale or invalid word has a handle or symbols", id, key);
}

static void check_may_be_stale(mid_id id, method_key key, enum promise promise)
{
    if (!options.reclaim)
        violated_by(STALE_WHILE_RETAINED, "stale in retain mode", id, key);
    else if (promise == IS_HELD)
        violated_by(STALE_WHILE_HELD, "stale, though captured and not yet released", id, key);
    else if (promise == IS_PINNED)
        violated_by(STALE_WHILE_PINNED, "stale, though pinned", id, key);
    else if (promise == IS_BEHIND_GATE)
        violated_by(STALE_BEHIND_GATE, "stale, though its agent has no callback", id, key);
}

/* A script's handle may be reused at any time, so it need not be live. */
static void check_script(mid_id id, method_key key, const mid_method_info *info, moment asked,
                         enum promise promise)
{
    bool is_live = info->state == MID_LIVE;
    if (info->state == MID_STALE)
        check_may_be_stale(id, 0, promise);
    else if (info->state == MID_INVALID)
        violated_by(WRONG_STATE, "an ID that was issued is called invalid", id, 0);
    else if (!script_symbols_are_right(key, info) ||
             info->handle != (is_live ? script_handle(script_place(key)) : 0))
        violated_by(WRONG_NAME, "the symbols or the handle are not those that were sighted", id, 0);
    else if (is_live && unit_had_ended(script_unit(key), asked))
        violated_by(LIVE_AFTER_UNLOAD, "live after its class's unload had returned", id, 0);
}

void check_answer(mid_id id, method_key key, const mid_method_info *info, moment asked,
                  enum promise promise)
{
    if (is_script_key(key)) {
        check_script(id, key, info, asked, promise);
        return;
    }
    if (info->state == MID_STALE) {
        check_may_be_stale(id, key, promise);
        check_blank(id, key, info);
    } else if (info->state != MID_LIVE && info->state != MID_UNLOADED) {
        violated_by(WRONG_STATE, "an ID that was issued is called invalid", id, key);
    } else if (!symbols_are_right(key, info)) {
        violated_by(WRONG_NAME, "the symbols are not this method's", id, key);
    } else {
        check_against_record(id, key, info, asked);
    }

    if (info->state == MID_LIVE)
        check_live(id, key, info->handle, asked);
    else if (info->handle != 0)
        violated_by(LIVE_AFTER_UNLOAD, "a method that is not live has a handle", id, key);
    else
        check_not_live(id, key);
}

void check_live_copy(mid_id id, method_key key, const mid_method_info *info, moment asked)
{
    if (info->handle != 0 || !symbols_are_right(key, info))
        violated_by(WRONG_NAME, "a copy has a handle, or another method's symbols", id, key);
    check_against_record(id, key, info, asked);
    check_not_ended(id, key, asked);
}

void check_still_usable(mid_id id, method_key key, const mid_method_info *info)
{
    if (is_script_key(key)) {
        if (!script_symbols_are_right(key, info))
            violated_by(FREED_SYMBOLS, "sighted symbols changed while still usable", id, 0);
        check_cookie_is_usable(id, info);
        return;
    }
    if (info->state == MID_LIVE)
        check_metadata(id, key, info->handle);
    if (info->state != MID_STALE && !symbols_are_right(key, info))
        violated_by(FREED_SYMBOLS, "symbols changed while they should still be usable", id, key);
}

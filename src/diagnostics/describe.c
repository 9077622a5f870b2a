#include "base/stacks.h"
#include "diagnostics/locate.h"
#include "diagnostics/text.h"

#include <string.h>

struct inquiry {
    const struct atlas *atlas;
    const struct view *view;
    bool in_section;
    mid_description *description;
    struct text text;
};

static void add_method(struct text *text, const mid_method_info *info)
{
    midp_text_add(text, info->state == MID_LIVE ? "live method " : "unloaded method ");
    midp_text_add_name(text, info->class_name);
    midp_text_add(text, *info->class_name ? "." : "");
    midp_text_add_name(text, *info->name ? info->name : "(no name)");
    midp_text_add_name(text, info->signature);
}

/* All that can be known without a section: a retired or unswept method passes for live. */
static mid_state state_in_directory(const struct view *view, mid_id id)
{
    uint64_t key = key_of(view, id);
    if (key_is_published(view->directory, key, id))
        return key_is_live(view->directory, key, id) ? MID_LIVE : MID_UNLOADED;
    return id_was_reclaimed(view, key, id) ? MID_STALE : MID_INVALID;
}

static bool describe_id(struct inquiry *inquiry, mid_id id)
{
    mid_method_info info = {.state = state_in_directory(inquiry->view, id)};
    if (inquiry->in_section)
        midp_resolve(inquiry->view, id, &info);
    if (info.state == MID_INVALID)
        return false;
    inquiry->description->kind = MID_WORD_ID;
    inquiry->description->state = info.state;
    inquiry->description->id = id;

    if (info.state == MID_STALE) {
        midp_text_add(&inquiry->text, "stale ID: its block was reclaimed");
    } else if (inquiry->in_section) {
        midp_text_add(&inquiry->text, "ID of ");
        add_method(&inquiry->text, &info);
    } else {
        midp_text_add(&inquiry->text, info.state == MID_LIVE ? "ID in a live" : "ID in a cleared");
        midp_text_add(&inquiry->text, " block (no reader is free to fetch its name)");
    }
    return true;
}

static bool describe_handle(struct inquiry *inquiry, mid_handle handle)
{
    mid_id id = inquiry->in_section ? midp_find_live(inquiry->view, handle, NULL) : 0;
    if (!id)
        return false;
    mid_method_info info;
    midp_resolve(inquiry->view, id, &info);
    inquiry->description->kind = MID_WORD_HANDLE;
    inquiry->description->state = info.state;
    inquiry->description->id = id;
    midp_text_add(&inquiry->text, "handle of ");
    add_method(&inquiry->text, &info);
    midp_text_add(&inquiry->text, ", ID ");
    midp_text_add_hex(&inquiry->text, id, 16);
    return true;
}

static bool describe_unloadable(struct inquiry *inquiry, mid_status found, mid_word_kind kind)
{
    if (found == MID_E_INVALID)
        return false;
    inquiry->description->kind = kind;
    inquiry->description->state = found == MID_OK ? MID_LIVE : MID_UNLOADED;
    midp_text_add(&inquiry->text, found == MID_OK ? "live " : "unloaded ");
    midp_text_add(&inquiry->text, kind == MID_WORD_CLASS ? "class" : "loader");
    return true;
}

static bool describe_class_or_loader(struct inquiry *inquiry, uint64_t value)
{
    struct unloadable *loader;
    struct class_view *klass;
    mid_status found = midp_find_class(inquiry->view, value, &klass);
    if (!describe_unloadable(inquiry, found, MID_WORD_CLASS))
        return describe_unloadable(inquiry, midp_find_loader(inquiry->view, value, &loader),
                                   MID_WORD_LOADER);
    /* A class seen live outlasts the section. An empty loader is freed with no grace period. */
    if (found == MID_OK && inquiry->in_section) {
        midp_text_add(&inquiry->text, " ");
        midp_text_add_name(&inquiry->text, unloadable_name(&klass->base));
    }
    return true;
}

static void add_offset(struct text *text, uintptr_t address, const struct location *location)
{
    uintptr_t end = location->start + location->size;
    if (address < location->start) {
        midp_text_add_decimal(text, location->start - address);
        midp_text_add(text, " bytes before the ");
    } else if (address >= end) {
        midp_text_add_decimal(text, address - end);
        midp_text_add(text, " bytes after the ");
    } else {
        midp_text_add_decimal(text, address - location->start);
        midp_text_add(text, " bytes into the ");
    }
    midp_text_add(text, location->what);
}

static void add_block(struct inquiry *inquiry, const struct location *location)
{
    const struct class_view *klass =
        inquiry->in_section ? midp_published_class(inquiry->view, location->first_id) : NULL;
    mid_state state = MID_UNLOADED;
    const char *stage = " of cleared block ";
    if (location->state == BLOCK_LIVE && (!klass || class_is_live(klass))) {
        state = MID_LIVE;
        stage = " of live block ";
    } else if (location->state == BLOCK_STALE || location->state == BLOCK_FREE) {
        state = MID_STALE;
        stage = location->state == BLOCK_FREE ? " of freed block " : " of stale block ";
    }
    inquiry->description->state = state;
    inquiry->description->id = location->first_id;
    midp_text_add(&inquiry->text, stage);
    midp_text_add_hex(&inquiry->text, location->first_id, 16);
    if (klass && *unloadable_name(&klass->base)) {
        midp_text_add(&inquiry->text, ", class ");
        midp_text_add_name(&inquiry->text, unloadable_name(&klass->base));
    }
}

static bool describe_address(struct inquiry *inquiry, uintptr_t address)
{
    struct location location = midp_locate(inquiry->atlas, address, inquiry->in_section);
    if (location.kind == MID_WORD_UNKNOWN)
        return false;
    inquiry->description->kind = location.kind;
    inquiry->description->start = location.start;
    inquiry->description->size = location.size;
    inquiry->description->tag = location.tag;

    struct text *text = &inquiry->text;
    add_offset(text, address, &location);
    if (location.first_id)
        add_block(inquiry, &location);
    midp_text_add(text, " [start ");
    midp_text_add_hex(text, location.start, 1);
    midp_text_add(text, ", size ");
    midp_text_add_decimal(text, location.size);
    midp_text_add(text, ", tag ");
    midp_text_add(text, mid_tag_name(location.tag));
    midp_text_add(text, "]");
    return true;
}

static void add_stack(struct inquiry *inquiry)
{
    mid_description *description = inquiry->description;
    if (!description->id || !inquiry->view->stacks.base)
        return;
    const struct recorded_stack *stack =
        (const struct recorded_stack *)inquiry->view->stacks.base + value_index(description->id);
    void *frames[MID_STACK_FRAMES];
    /* Pairs with midp_stacks_record(): a later block's frames come with its ID. */
    for (int i = 0; i < MID_STACK_FRAMES; i++)
        frames[i] = atomic_load_explicit(&stack->frames[i], memory_order_acquire);
    if (block_first_id(view_block(inquiry->view, description->id)) !=
        (description->id & ~VALUE_LOW_MASK))
        return;

    for (int i = 0; i < MID_STACK_FRAMES && frames[i]; i++) {
        description->frames[description->frame_count++] = frames[i];
        midp_text_add(&inquiry->text, i == 0 ? "; registered from " : " ");
        midp_text_add_hex(&inquiry->text, (uintptr_t)frames[i], 1);
    }
}

void midp_describe(const struct atlas *atlas, uint64_t word, mid_description *description)
{
    memset(description, 0, sizeof *description);
    mid_section section;
    struct inquiry inquiry = {
        .atlas = atlas,
        .view = atlas->view,
        .in_section = midp_read_begin(atlas->view, MID_NO_AGENT, &section) == MID_OK,
        .description = description,
        .text = text_begin(description->text, sizeof description->text),
    };
    if (describe_id(&inquiry, word) || describe_handle(&inquiry, word) ||
        describe_class_or_loader(&inquiry, word) || describe_address(&inquiry, word))
        add_stack(&inquiry);
    else
        midp_text_add(&inquiry.text, "unknown");
    mid_read_end(&section);
}

#include "script.h"

#define SCRIPT_INITIAL '~' /* which name_of() never spells */

static unsigned version_of(method_key key, enum script_field field)
{
    return (key >> field * SCRIPT_VERSION_BITS) % SCRIPT_VERSIONS;
}

static const char *spell_text(method_key key, enum script_field field,
                              struct script_symbols *symbols)
{
    char *text = symbols->texts[field];
    text[0] = (char)(SCRIPT_INITIAL - field);
    text[1] = (char)('a' + script_place(key));
    text[2] = (char)('0' + version_of(key, field));
    text[3] = '\0';
    return text;
}

/* Version 0 is the unit's. */
static const char *spell_or_inherit(method_key key, enum script_field field,
                                    struct script_symbols *symbols)
{
    return version_of(key, field) > 0 ? spell_text(key, field, symbols) : NULL;
}

void script_spell(method_key key, struct script_symbols *symbols)
{
    uint32_t lines = version_of(key, SCRIPT_LINES);
    symbols->lines[0] = symbols->lines[1] = (mid_line){script_place(key), lines};
    symbols->sighting = (mid_sighting){
        .size = sizeof(mid_sighting),
        .handle = script_handle(script_place(key)),
        .klass = unit_class(script_unit(key)),
        .class_name = spell_or_inherit(key, SCRIPT_CLASS_NAME, symbols),
        .source_file = spell_or_inherit(key, SCRIPT_SOURCE_FILE, symbols),
        .name = spell_text(key, SCRIPT_NAME, symbols),
        .signature = spell_text(key, SCRIPT_SIGNATURE, symbols),
        .lines = symbols->lines,
        .line_count = lines > 0 ? 1 + lines % 2 : 0,
        .modifiers = version_of(key, SCRIPT_MODIFIERS) * 0x01010101,
        .word = version_of(key, SCRIPT_WORD) * UINT64_C(0x0101010101010101),
    };
}

bool script_symbols_are_right(method_key key, const mid_method_info *info)
{
    struct script_symbols symbols;
    script_spell(key, &symbols);
    const mid_sighting *given = &symbols.sighting;
    struct name unit = name_of(script_unit(key));
    return (given->klass == 0 || given->klass == info->klass) &&
           strcmp(info->name, given->name) == 0 && strcmp(info->signature, given->signature) == 0 &&
           strcmp(info->class_name, given->class_name ? given->class_name : unit.text) == 0 &&
           strcmp(info->source_file, given->source_file ? given->source_file : unit.text) == 0 &&
           strcmp(info->loader_name, info->loader != MID_NO_LOADER ? unit.text : "") == 0 &&
           info->cookie == unit_cookie(script_unit(key)) && info->word == given->word &&
           info->modifiers == given->modifiers && info->line_count == given->line_count &&
           (given->line_count == 0 ||
            memcmp(info->lines, given->lines, given->line_count * sizeof(mid_line)) == 0);
}

bool is_script_name(const char *name)
{
    return name[0] == SCRIPT_INITIAL;
}

#include "native/debug_info.h"

#include <dwarf.h>
#include <setjmp.h>

/* How deep the search for functions goes into namespaces and the like. */
#define DEEPEST_NESTING 64

struct unit {
    struct unit *next;
    Dwarf_Die die;
    bool is_indexed;
    struct ranges functions; /* to the offsets of their entries */
    Dwarf_Off last_entry;    /* in a damaged file, a walk could meet an entry countless times */
    /* Code that the linker has discarded is described as if at 0, over real code up to here. */
    uint64_t discarded_end;
};

/* libdw's own answer to a lack of memory is exit(). */
static _Thread_local jmp_buf escape;

static __attribute__((noreturn)) void on_no_memory(void)
{
    longjmp(escape, 1);
}

static void add_ranges(Dwarf_Die *die, uintptr_t value, struct ranges *ranges)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > 0 && start < end && !ranges_add(ranges, (struct range){start, end, 0, value}))
            on_no_memory();
    }
}

static void add_units(struct debug_info *info)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        /* A split unit has its lines here, but not the inlined functions that they belong to. */
        if (type != DW_UT_compile)
            continue;
        struct unit *unit = malloc(sizeof *unit);
        if (!unit)
            on_no_memory();
        *unit = (struct unit){.next = info->first_unit, .die = die};
        info->first_unit = unit;
        add_ranges(&unit->die, (uintptr_t)unit, &info->units);
    }
}

bool midp_native_index_units(struct debug_info *info)
{
    if (setjmp(escape))
        return false;
    dwarf_new_oom_handler(info->dwarf, on_no_memory);
    if (info->supplement) {
        dwarf_new_oom_handler(info->supplement, on_no_memory);
        dwarf_setalt(info->dwarf, info->supplement);
    }
    add_units(info);
    ranges_sort(&info->units);
    return true;
}

static void add_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_dieoffset(&die) <= unit->last_entry)
            return;
        unit->last_entry = dwarf_dieoffset(&die);
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_ranges(&die, dwarf_dieoffset(&die), &unit->functions);
        if (depth < DEEPEST_NESTING)
            add_functions(unit, &die, depth + 1);
    }
}

/* libdw mixes the rows of all sequences. But a real sequence ends where some symbol does. */
static uint64_t find_discarded_end(struct unit *unit, const struct ranges *symbols)
{
    Dwarf_Lines *rows;
    size_t count;
    Dwarf_Addr address, later_end = 0;
    if (dwarf_getsrclines(&unit->die, &rows, &count) != 0 ||
        dwarf_lineaddr(dwarf_onesrcline(rows, 0), &address) != 0 || address > 0)
        return 0;
    while (count-- > 0) {
        Dwarf_Line *row = dwarf_onesrcline(rows, count);
        bool is_end;
        if (dwarf_lineendsequence(row, &is_end) != 0 || !is_end ||
            dwarf_lineaddr(row, &address) != 0)
            continue;
        const struct range *symbol = ranges_find(symbols, address - 1);
        if (!symbol || symbol->end != address || address == later_end)
            return address;
        later_end = address;
    }
    return UINT64_MAX;
}

/* gold leaves a discarded function at its offset in its section, but gives it no symbol. */
static bool has_symbol(const struct ranges *symbols, const struct range *function, uint64_t offset)
{
    const struct range *symbol = ranges_find(symbols, offset);
    return function && symbol && symbol->start == function->start && symbol->end == function->end;
}

static const char *name_of(Dwarf_Die *die)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *name = NULL;
    for (size_t i = 0; !name && i < sizeof names / sizeof *names; i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
    return name;
}

static void note_call_site(struct unit *unit, Dwarf_Die *inlined, struct place *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0) {
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
        caller->line = (uint32_t)line;
    }
}

/* Moves to the block or inlined call in it that has the offset. */
static bool descend(Dwarf_Die *scope, uint64_t offset)
{
    for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope)) {
        if (dwarf_tag(scope) != DW_TAG_subprogram && dwarf_haspc(scope, offset) == 1)
            return true;
    }
    return false;
}

static size_t find_in_unit(const struct debug_info *info, struct unit *unit, uint64_t offset,
                           struct place *places)
{
    if (!unit->is_indexed) {
        add_functions(unit, &unit->die, 0);
        ranges_sort(&unit->functions);
        unit->discarded_end = find_discarded_end(unit, info->symbols);
        unit->is_indexed = true;
    }
    const struct range *function = ranges_find(&unit->functions, offset);
    const bool is_under_discarded_code = offset < unit->discarded_end;
    if (is_under_discarded_code && !has_symbol(info->symbols, function, offset))
        return 1;
    size_t count = 1;
    Dwarf_Die scope;
    const bool has_function = function && dwarf_offdie(info->dwarf, function->value, &scope);
    places[0].function = has_function ? name_of(&scope) : NULL;
    while (has_function && descend(&scope, offset)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        note_call_site(unit, &scope, &places[count - 1]);
        if (count == MOST_PLACES)
            return count;
        places[count++] = (struct place){.function = name_of(&scope)};
    }
    Dwarf_Line *row = is_under_discarded_code ? NULL : dwarf_getsrc_die(&unit->die, offset);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        places[count - 1].file = dwarf_linesrc(row, NULL, NULL);
        places[count - 1].line = (uint32_t)line;
    }
    return count;
}

size_t midp_native_find_places(struct debug_info *info, uint64_t offset,
                               struct place places[MOST_PLACES])
{
    if (setjmp(escape))
        info->units.count = 0; /* libdw may have left its tables half made */
    places[0] = (struct place){0};
    const struct range *unit = ranges_find(&info->units, offset);
    return unit ? find_in_unit(info, (struct unit *)unit->value, offset, places) : 1;
}

void midp_native_free_debug_info(struct debug_info *info)
{
    for (struct unit *unit = info->first_unit, *next; unit; unit = next) {
        next = unit->next;
        free(unit->functions.all);
        free(unit);
    }
    free(info->units.all);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement);
    *info = (struct debug_info){0};
}

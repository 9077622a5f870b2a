#include "native/names.h"

#include "base/sanitizers.h"
#include "native/debug_info.h"
#include "native/elf_copy.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>

#define DEBUG_FILES "/usr/lib/debug"

struct names {
    struct elf_copy own, debug, supplement;
    struct ranges symbols; /* to their names */
    struct debug_info info;
    bool lacked_resources;
};

static bool try_kept(struct names *names, struct kept_file *file, struct build_id id,
                     struct elf_copy *copy)
{
    const bool is_copied = midp_native_copy_elf(file, id, copy);
    names->lacked_resources |=
        !is_copied && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);
    errno = 0;
    return is_copied;
}

/* Tries `folder` and `name` in the directory of the file `beside`, or an absolute `name`. */
static bool try_path(struct names *names, const char *beside, const char *folder, const char *name,
                     struct build_id id, struct elf_copy *copy)
{
    char path[PATH_MAX];
    const char *slash = *name == '/' ? NULL : strrchr(beside, '/');
    const int length = slash ? (int)(slash + 1 - beside) : 0;
    if (id.size == 0 ||
        snprintf(path, sizeof path, "%.*s%s%s", length, beside, folder, name) >= PATH_MAX)
        return false;
    struct kept_file file = midp_native_map_file(path);
    const bool is_copied = try_kept(names, &file, id, copy);
    midp_native_unmap_file(file);
    return is_copied;
}

static bool try_by_build_id(struct names *names, struct build_id id, struct elf_copy *copy)
{
    char name[(size_t)2 * MID_NATIVE_MAX_BUILD_ID_BYTES + sizeof "/.debug"], *end = name;
    for (size_t i = 0; i < id.size && i < MID_NATIVE_MAX_BUILD_ID_BYTES; i++)
        end += sprintf(end, i == 0 ? "%02x/" : "%02x", ((const uint8_t *)id.bytes)[i]);
    stpcpy(end, ".debug");
    return try_path(names, "", DEBUG_FILES "/.build-id/", name, id, copy);
}

static void find_debug_file(struct names *names, const char *path, struct build_id id)
{
    GElf_Word checksum;
    const char *link = names->own.elf ? dwelf_elf_gnu_debuglink(names->own.elf, &checksum) : NULL;
    if (!try_by_build_id(names, id, &names->debug) && link &&
        !try_path(names, path, "", link, id, &names->debug))
        try_path(names, path, ".debug/", link, id, &names->debug);
}

static bool has_section(Elf *elf, const char *wanted)
{
    size_t strings = 0;
    elf_getshdrstrndx(elf, &strings);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, strings, header.sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

/*
 * False if the DWARF must not be used. libdw would open a missing supplement itself, unchecked; and
 * it follows the references of DWARF 5's kind of supplement into the wrong file.
 */
static bool find_supplement(struct names *names, const char *path)
{
    const char *link;
    struct build_id id;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(names->info.dwarf, &link, &id.bytes);
    if (size <= 0)
        return size == 0 && !has_section(dwarf_getelf(names->info.dwarf), ".debug_sup");
    id.size = (size_t)size;
    if (try_by_build_id(names, id, &names->supplement) ||
        try_path(names, path, "", link, id, &names->supplement))
        names->info.supplement = dwarf_begin_elf(names->supplement.elf, DWARF_C_READ, NULL);
    return names->info.supplement != NULL;
}

static bool open_debug_info(struct names *names, Elf *elf, const char *path)
{
    names->info.dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    names->info.symbols = &names->symbols;
    if (names->info.dwarf && find_supplement(names, path))
        names->lacked_resources |= !midp_native_index_units(&names->info);
    if (names->info.units.count == 0 || names->lacked_resources) {
        midp_native_free_debug_info(&names->info);
        midp_native_free_elf(&names->supplement);
    }
    return names->info.dwarf != NULL;
}

/* Of a function's aliases, people know the exported one, and then the shortest. */
static uint64_t rank_of(const GElf_Sym *symbol, const char *name)
{
    return (uint64_t)(GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 32 |
           (UINT32_MAX - strnlen(name, UINT16_MAX));
}

static void add_symbols(struct names *names, Elf *elf, Elf64_Word type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            const int kind = GELF_ST_TYPE(symbol.st_info);
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if ((kind == STT_FUNC || kind == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
                symbol.st_size > 0 && name && *name)
                names->lacked_resources |=
                    !ranges_add(&names->symbols,
                                (struct range){symbol.st_value, symbol.st_value + symbol.st_size,
                                               rank_of(&symbol, name), (uintptr_t)name});
        }
    }
}

static void destroy(struct names *names)
{
    midp_native_free_debug_info(&names->info);
    midp_native_free_elf(&names->own);
    midp_native_free_elf(&names->debug);
    midp_native_free_elf(&names->supplement);
    free(names->symbols.all);
    free(names);
}

bool midp_native_names_read(struct library *library)
{
    struct names *names = calloc(1, sizeof *names);
    if (!names)
        return false;
    const struct build_id id = {library->build_id, library->build_id_size};
    errno = 0;
    if (!try_kept(names, &library->file, id, &names->own))
        try_path(names, "", "", library->path, id, &names->own);
    if (!open_debug_info(names, names->own.elf, library->path)) {
        find_debug_file(names, library->path, id);
        open_debug_info(names, names->debug.elf, library->path);
    }
    add_symbols(names, names->own.elf, SHT_DYNSYM);
    add_symbols(names, names->own.elf, SHT_SYMTAB);
    add_symbols(names, names->debug.elf, SHT_SYMTAB);
    ranges_sort(&names->symbols);

    const bool is_final = !names->lacked_resources;
    if (!is_final || (!names->own.elf && !names->debug.elf)) {
        destroy(names);
        return is_final;
    }
    library->names = names;
    /* LeakSanitizer does not look into the record, which is a mapping. */
    if (__lsan_register_root_region)
        __lsan_register_root_region(&library->names, sizeof(void *));
    return true;
}

void midp_native_names_free(struct names **names)
{
    if (!*names)
        return;
    if (__lsan_unregister_root_region)
        __lsan_unregister_root_region(names, sizeof(void *));
    destroy(*names);
}

size_t midp_native_names_find(struct names *names, uint64_t offset,
                              struct place places[MOST_PLACES])
{
    const size_t count = midp_native_find_places(&names->info, offset, places);
    /* DWARF has only the last part of a static C++ function's name, and the symbol has all. */
    const struct range *symbol = ranges_find(&names->symbols, offset);
    if (symbol)
        places[0].function = (const char *)symbol->value;
    return count;
}

#include "native/elf_copy.h"

#include "native/peek.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <sys/mman.h>

#define LARGEST_FILE (UINT64_C(1) << 40)
#define FIRST_STEP ((size_t)4 << 20)

struct reading {
    struct peeker peeker;
    struct kept_file *file;
    Elf64_Ehdr header;
    Elf64_Shdr *sections;
};

/* Code and data are left out. They may be most of the file. */
static bool is_wanted(const Elf64_Shdr *section)
{
    return section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS &&
           (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_DYNSYM ||
            section->sh_type == SHT_STRTAB || section->sh_type == SHT_NOTE);
}

static size_t table_size(const struct reading *reading)
{
    return reading->header.e_shnum * sizeof(Elf64_Shdr);
}

/* In steps, so that a damaged offset does not map far more than the file has. */
static bool grow_to(struct reading *reading, size_t size)
{
    char last;
    for (size_t step = FIRST_STEP;; step *= 4) {
        const size_t end = step < size ? step : size;
        if (!midp_native_resize_file(reading->file, end) ||
            !peek(&reading->peeker, reading->file->start + end - 1, &last, 1))
            return false;
        if (end == size)
            return true;
    }
}

static bool read_headers(struct reading *reading)
{
    const Elf64_Ehdr *header = &reading->header;
    struct kept_file *file = reading->file;
    if (!peek(&reading->peeker, file->start, &reading->header, sizeof *header) ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shnum == 0 ||
        header->e_shoff > LARGEST_FILE)
        return false;
    reading->sections = malloc(table_size(reading));
    return reading->sections && grow_to(reading, header->e_shoff + table_size(reading)) &&
           peek(&reading->peeker, file->start + header->e_shoff, reading->sections,
                table_size(reading));
}

/* As far as the wanted parts reach. 0 if they overlap, which could make the copy take for ever. */
static size_t measure_file(const struct reading *reading)
{
    uint64_t end = reading->header.e_shoff + table_size(reading), sum = 0;
    for (size_t i = 0; i < reading->header.e_shnum; i++) {
        const Elf64_Shdr *section = &reading->sections[i];
        if (!is_wanted(section))
            continue;
        if (section->sh_offset > LARGEST_FILE || section->sh_size > LARGEST_FILE)
            return 0;
        if (section->sh_offset + section->sh_size > end)
            end = section->sh_offset + section->sh_size;
        sum += section->sh_size;
    }
    return sum <= end ? end : 0;
}

/* Everything is read twice, or a rewrite could give one build's ID and another's symbols. */
static bool copy_parts(const struct reading *reading, char *to)
{
    const struct peeker *peeker = &reading->peeker;
    const char *from = reading->file->start;
    const uint64_t table_at = reading->header.e_shoff;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < reading->header.e_shnum; i++) {
            const uint64_t at = reading->sections[i].sh_offset, size = reading->sections[i].sh_size;
            if (is_wanted(&reading->sections[i]) &&
                !(pass == 0 ? peek(peeker, from + at, to + at, size)
                            : peek_equals(peeker, from + at, to + at, size)))
                return false;
        }
    }
    memcpy(to, &reading->header, sizeof reading->header);
    memcpy(to + table_at, reading->sections, table_size(reading));
    return peek_equals(peeker, from + table_at, to + table_at, table_size(reading)) &&
           peek_equals(peeker, from, to, sizeof reading->header);
}

static bool copy_file(struct reading *reading, struct elf_copy *copy)
{
    copy->size = read_headers(reading) ? measure_file(reading) : 0;
    if (copy->size == 0 || !grow_to(reading, copy->size))
        return false;
    void *bytes = mmap(NULL, copy->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    copy->bytes = bytes == MAP_FAILED ? NULL : bytes;
    return copy->bytes && copy_parts(reading, copy->bytes);
}

static bool has_build_id(Elf *elf, struct build_id id)
{
    const void *found;
    return id.size == 0 || (dwelf_elf_gnu_build_id(elf, &found) == (ssize_t)id.size &&
                            memcmp(found, id.bytes, id.size) == 0);
}

bool midp_native_copy_elf(struct kept_file *file, struct build_id id, struct elf_copy *copy)
{
    struct reading reading = {.file = file};
    if (!file->start || !peeker_open(&reading.peeker))
        return false;
    const size_t size_before = file->size;
    elf_version(EV_CURRENT);
    if (copy_file(&reading, copy))
        copy->elf = elf_memory(copy->bytes, copy->size);
    midp_native_resize_file(file, size_before);
    free(reading.sections);
    peeker_close(&reading.peeker);
    if (!copy->elf || !has_build_id(copy->elf, id))
        midp_native_free_elf(copy);
    return copy->elf != NULL;
}

void midp_native_free_elf(struct elf_copy *copy)
{
    elf_end(copy->elf);
    if (copy->bytes)
        munmap(copy->bytes, copy->size);
    *copy = (struct elf_copy){0};
}

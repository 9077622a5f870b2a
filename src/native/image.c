#include "native/image.h"

#include <methodid/native.h>

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_FILE "/proc/self/exe"

/* Version 1, and the encodings that every linker uses. */
#define EH_FRAME_HEADER_MAGIC "\x01\x1b\x03\x3b"

struct segments {
    const Elf64_Phdr *first, *end;
    uintptr_t bias;
};

static const struct link_map *map_at(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* A program that names _r_debug has a copy of it, which the loader does not update. */
static const void *find_namespaces(const struct link_map *program)
{
    const Elf64_Dyn *entry = program ? program->l_ld : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (const void *)entry->d_un.d_ptr;
    }
    return &_r_debug;
}

void midp_native_find_first_images(struct first_images *first)
{
    *first = (struct first_images){.program_headers = (const Elf64_Phdr *)getauxval(AT_PHDR),
                                   .program_header_count = getauxval(AT_PHNUM),
                                   .loader_base = getauxval(AT_BASE),
                                   .vdso_base = getauxval(AT_SYSINFO_EHDR)};
    first->program_map = map_at(getauxval(AT_ENTRY));
    first->loader_map = map_at(first->loader_base);
    first->namespaces = find_namespaces(first->program_map);
    /* AT_BASE is 0 if the loader was run as a command, and OWN_FILE is then the loader. */
    if (!first->loader_base || readlink(OWN_FILE, first->program_path, PATH_MAX - 1) < 0)
        snprintf(first->program_path, PATH_MAX, "%s", (const char *)getauxval(AT_EXECFN));
}

bool midp_native_is_unloading(const struct first_images *first)
{
    for (const struct r_debug_extended *each = first->namespaces; each;) {
        /* Before any _dl_find_object(), whose answer could else be from before the unload's end. */
        if (__atomic_load_n(&each->base.r_state, __ATOMIC_ACQUIRE) == RT_DELETE)
            return true;
        const bool has_next = __atomic_load_n(&each->base.r_version, __ATOMIC_ACQUIRE) >= 2;
        each = has_next ? __atomic_load_n(&each->r_next, __ATOMIC_ACQUIRE) : NULL;
    }
    return false;
}

/* The kernel compares the four bytes, so they may be unmapped. It is asked to wake nobody. */
static bool starts_with(const void *address, const char magic[4])
{
    uint32_t expected;
    memcpy(&expected, magic, sizeof expected);
    const int saved_errno = errno;
    const long result =
        syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &expected, expected);
    errno = saved_errno;
    return result == 0;
}

bool midp_native_is_still_mapped(const struct first_images *first,
                                 const struct dl_find_object *found)
{
    return found->dlfo_link_map == first->program_map ||
           found->dlfo_link_map == first->loader_map ||
           (starts_with(found->dlfo_map_start, ELFMAG) &&
            (!found->dlfo_eh_frame || starts_with(found->dlfo_eh_frame, EH_FRAME_HEADER_MAGIC)));
}

/* None unless their headers are in the first page, which alone is sure to be mapped. */
static struct segments segments_of_library(const char *start, uintptr_t bias)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > SMALLEST_PAGE ||
        header->e_phnum > (SMALLEST_PAGE - header->e_phoff) / sizeof(Elf64_Phdr))
        return (struct segments){.bias = bias};
    const Elf64_Phdr *first = (const Elf64_Phdr *)(start + header->e_phoff);
    return (struct segments){first, first + header->e_phnum, bias};
}

static bool is_readable(struct segments segments, const Elf64_Phdr *part)
{
    for (const Elf64_Phdr *load = segments.first; load != segments.end; load++) {
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && part->p_filesz <= load->p_filesz &&
            part->p_vaddr - load->p_vaddr <= load->p_filesz - part->p_filesz)
            return true;
    }
    return false;
}

static void look_for_build_id(const Elf64_Phdr *segment, uintptr_t bias, struct image *image)
{
    const uint8_t *notes = (const uint8_t *)(bias + segment->p_vaddr);
    const uint64_t padding = segment->p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        const uint64_t name_at = at + sizeof note;
        const uint64_t id_at = (name_at + note.n_namesz + padding) & ~padding;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            note.n_descsz <= MID_NATIVE_MAX_BUILD_ID_BYTES &&
            id_at + note.n_descsz <= segment->p_filesz &&
            memcmp(notes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            image->build_id = notes + id_at;
            image->build_id_size = note.n_descsz;
            image->build_id_in_file = segment->p_offset + id_at;
            return;
        }
        at = (id_at + note.n_descsz + padding) & ~padding;
    }
}

static void read_segments(struct segments segments, struct image *image)
{
    for (const Elf64_Phdr *segment = segments.first; segment != segments.end; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_vaddr < image->lowest)
            image->lowest = segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz > image->highest)
            image->highest = segment->p_vaddr + segment->p_memsz;
        if (segment->p_type == PT_NOTE && !image->build_id && is_readable(segments, segment))
            look_for_build_id(segment, segments.bias, image);
    }
}

struct image midp_native_image_of(const struct first_images *first,
                                  const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    struct image image = {.path = map->l_name,
                          .lowest = (uintptr_t)found->dlfo_map_start - map->l_addr,
                          .highest = (uintptr_t)found->dlfo_map_end - map->l_addr};
    if (!*map->l_name) {
        image.path = first->program_path;
        image.sure_path = first->loader_base ? OWN_FILE : NULL;
        image.is_permanent = true;
        const Elf64_Phdr *headers = first->program_headers;
        read_segments(
            (struct segments){headers, headers + first->program_header_count, map->l_addr}, &image);
        return image;
    }
    /* Where there are gaps, the range that was found is only one segment's. */
    const bool is_loader = first->loader_base && map->l_addr == first->loader_base;
    image.file_start = is_loader ? (const char *)map->l_addr : found->dlfo_map_start;
    image.is_vdso = (uintptr_t)image.file_start == first->vdso_base;
    image.is_permanent = is_loader || image.is_vdso;
    read_segments(segments_of_library(image.file_start, map->l_addr), &image);
    return image;
}

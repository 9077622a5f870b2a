/*
 * Finding what all copies of a library in the process share: a variable of the copy loaded first.
 * A static copy exports no symbol, so each marks its own variable with an ELF note. The notes and
 * those variables' layouts therefore never change.
 */
#ifndef MIDP_FIRST_COPY_H
#define MIDP_FIRST_COPY_H

#include "base/loaded.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NOTE_NAME "methodid"
#define NOTE_OF_REGISTRIES 1
#define NOTE_OF_GUARDS 2

struct note {
    ElfW(Nhdr) header;
    char name[12];
    int32_t distance; /* from here to the variable */
};

#define NOTE_WITH_TYPE(type, symbol)                                                               \
    __asm__(".pushsection .note.methodid, \"a\", %note\n"                                          \
            ".balign 4\n"                                                                          \
            ".long 9, 4, " #type "\n"                                                              \
            ".asciz \"" NOTE_NAME "\"\n"                                                           \
            ".balign 4\n"                                                                          \
            ".long " symbol " - .\n"                                                               \
            ".popsection")

/*
 * Give the variable that name for the assembler, and make it `used` and hidden. It is not static,
 * since link-time optimization may put it in another object than the note.
 */
#define DEFINE_NOTE(type, symbol) NOTE_WITH_TYPE(type, symbol)

struct note_search {
    uint32_t type;
    void *variable;
};

static inline void *noted_variable(const char *notes, const ElfW(Phdr) * segment, uint32_t type)
{
    const size_t mask = (segment->p_align == 8 ? 8 : 4) - 1;
    for (size_t at = 0; at + sizeof(struct note) <= segment->p_memsz;) {
        const struct note *note = (const void *)(notes + at);
        if (note->header.n_type == type && note->header.n_namesz == sizeof NOTE_NAME &&
            memcmp(note->name, NOTE_NAME, sizeof NOTE_NAME) == 0)
            return (void *)((uintptr_t)&note->distance + (uintptr_t)note->distance);
        at = (at + sizeof note->header + note->header.n_namesz + mask) & ~mask;
        at = (at + note->header.n_descsz + mask) & ~mask;
    }
    return NULL;
}

static inline bool segment_is_mapped(const struct dl_phdr_info *library, const ElfW(Phdr) * segment)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *load = &library->dlpi_phdr[i];
        if (load->p_type == PT_LOAD && segment->p_vaddr >= load->p_vaddr &&
            segment->p_vaddr + segment->p_memsz <= load->p_vaddr + load->p_memsz)
            return true;
    }
    return false;
}

static inline int stop_at_first_note(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct note_search *search = context;
    for (size_t i = 0; i < library->dlpi_phnum && !search->variable; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE && segment_is_mapped(library, segment))
            search->variable = noted_variable((const char *)(library->dlpi_addr + segment->p_vaddr),
                                              segment, search->type);
    }
    return search->variable != NULL;
}

/* Keeps that copy loaded for good. NULL if a linker script has dropped the note. */
static inline void *variable_of_first_copy(uint32_t type)
{
    /* Until it is kept, that library may be unloaded. So the search is repeated afterwards. */
    for (void *kept = NULL;;) {
        struct note_search search = {type, NULL};
        dl_iterate_phdr(stop_at_first_note, &search);
        if (search.variable == kept)
            return kept;
        keep_loaded(kept = search.variable);
    }
}

#endif

/*
 * A private copy of the parts of an ELF file that names come from. libelf never sees the file
 * itself, which may be cut short or rewritten at any moment.
 */
#ifndef MIDP_NATIVE_ELF_COPY_H
#define MIDP_NATIVE_ELF_COPY_H

#include "native/kept_file.h"

#include <libelf.h>

struct elf_copy {
    Elf *elf; /* NULL for none */
    char *bytes;
    size_t size;
};

struct build_id {
    const void *bytes;
    size_t size; /* 0 accepts any file */
};

/*
 * False unless the file is whole, has that build ID, and did not change while it was read. errno
 * then says if a resource was lacking. Leaves *file as small as it was, but perhaps elsewhere.
 */
bool midp_native_copy_elf(struct kept_file *file, struct build_id id, struct elf_copy *copy);

/* Accepts a zeroed copy, and leaves one. */
void midp_native_free_elf(struct elf_copy *copy);

#endif

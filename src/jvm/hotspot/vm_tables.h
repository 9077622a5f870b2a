/* The tables in which libjvm describes its own structs, for debuggers. */
#ifndef MIDP_HOTSPOT_VM_TABLES_H
#define MIDP_HOTSPOT_VM_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vm_table {
    const char *rows;
    uint64_t stride;
    uint64_t type_column; /* NULL after the last row */
};

struct vm_tables {
    struct vm_table fields, types;
    uint64_t name_column, field_type_column, is_static_column, offset_column, address_column;
    uint64_t size_column;
};

struct vm_field {
    uintptr_t where; /* its offset; or its address, if it is static */
    const char *type;
};

/* `library` is from dlopen(). False if it has no such tables. */
bool midp_vm_tables_open(void *library, struct vm_tables *tables);

/* `names` is one or more of "Type::field", with spaces between. The first that exists is taken. */
bool midp_vm_field(const struct vm_tables *tables, const char *names, struct vm_field *field);

/* Likewise for "Type". 0 if there is none. */
size_t midp_vm_size(const struct vm_tables *tables, const char *names);

#endif

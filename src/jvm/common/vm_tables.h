/* The tables in which libjvm describes its own structs, for debuggers. */
#ifndef MIDP_JVM_VM_TABLES_H
#define MIDP_JVM_VM_TABLES_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct vm_table {
    const char *rows;
    uint64_t stride;
    uint64_t type_column; /* NULL after the last row */
};

struct vm_tables {
    struct vm_table fields, types, constants;
    uint64_t name_column, field_type_column, is_static_column, offset_column, address_column;
    uint64_t size_column, value_column;
};

struct vm_field {
    uintptr_t where; /* its offset; or its address, if it is static */
    const char *type;
};

#define VM_CELL(type, row, column) (*(type const *)((row) + (column)))

/* `library` is from dlopen(). False if it has no such tables. */
static inline bool vm_tables_open(void *library, struct vm_tables *tables)
{
    const struct {
        const char *name;
        void *word;
    } symbols[] = {
        {"gHotSpotVMStructs", (void *)&tables->fields.rows},
        {"gHotSpotVMStructEntryArrayStride", &tables->fields.stride},
        {"gHotSpotVMStructEntryTypeNameOffset", &tables->fields.type_column},
        {"gHotSpotVMStructEntryFieldNameOffset", &tables->name_column},
        {"gHotSpotVMStructEntryTypeStringOffset", &tables->field_type_column},
        {"gHotSpotVMStructEntryIsStaticOffset", &tables->is_static_column},
        {"gHotSpotVMStructEntryOffsetOffset", &tables->offset_column},
        {"gHotSpotVMStructEntryAddressOffset", &tables->address_column},
        {"gHotSpotVMTypes", (void *)&tables->types.rows},
        {"gHotSpotVMTypeEntryArrayStride", &tables->types.stride},
        {"gHotSpotVMTypeEntryTypeNameOffset", &tables->types.type_column},
        {"gHotSpotVMTypeEntrySizeOffset", &tables->size_column},
        {"gHotSpotVMIntConstants", (void *)&tables->constants.rows},
        {"gHotSpotVMIntConstantEntryArrayStride", &tables->constants.stride},
        {"gHotSpotVMIntConstantEntryNameOffset", &tables->constants.type_column},
        {"gHotSpotVMIntConstantEntryValueOffset", &tables->value_column},
    };
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const void *value = dlsym(library, symbols[i].name);
        if (!value)
            return false;
        memcpy(symbols[i].word, value, sizeof(uint64_t));
    }
    return tables->fields.rows && tables->types.rows;
}

/* What follows `prefix` in `text`, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
    if (!text || *text != *prefix)
        return NULL;
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* The row for the name that starts `names`. `name_column` is NULL but in the table of fields. */
static inline const char *vm_row(const struct vm_table *table, const uint64_t *name_column,
                                 const char *names)
{
    for (const char *row = table->rows; row && VM_CELL(char *, row, table->type_column);
         row += table->stride) {
        const char *rest = text_after(names, VM_CELL(char *, row, table->type_column));
        if (name_column)
            rest = text_after(text_after(rest, "::"), VM_CELL(char *, row, *name_column));
        if (rest && (*rest == '\0' || *rest == ' '))
            return row;
    }
    return NULL;
}

static inline const char *any_vm_row(const struct vm_table *table, const uint64_t *name_column,
                                     const char *names)
{
    for (;;) {
        const char *row = vm_row(table, name_column, names), *space = strchr(names, ' ');
        if (row || !space)
            return row;
        names = space + 1;
    }
}

/* `names` is one or more of "Type::field", with spaces between. The first that exists is taken. */
static inline bool vm_find_field(const struct vm_tables *tables, const char *names,
                                 struct vm_field *field)
{
    const char *row = any_vm_row(&tables->fields, &tables->name_column, names);
    if (!row)
        return false;
    bool is_static = VM_CELL(int32_t, row, tables->is_static_column);
    field->where =
        VM_CELL(uintptr_t, row, is_static ? tables->address_column : tables->offset_column);
    field->type = VM_CELL(char *, row, tables->field_type_column);
    return true;
}

/* The size of the first "Type" in `names` that exists, or 0. */
static inline size_t vm_find_size(const struct vm_tables *tables, const char *names)
{
    const char *row = any_vm_row(&tables->types, NULL, names);
    return row ? VM_CELL(uint64_t, row, tables->size_column) : 0;
}

static inline bool vm_find_constant(const struct vm_tables *tables, const char *names,
                                    int32_t *value)
{
    const char *row = any_vm_row(&tables->constants, NULL, names);
    *value = row ? VM_CELL(int32_t, row, tables->value_column) : 0;
    return row != NULL;
}

#endif

#include "jvm/hotspot/vm_tables.h"

#include <dlfcn.h>
#include <string.h>

#define CELL(type, row, column) (*(type const *)((row) + (column)))

bool midp_vm_tables_open(void *library, struct vm_tables *tables)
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
static const char *after(const char *text, const char *prefix)
{
    if (!text || *text != *prefix)
        return NULL;
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* The row for the name that starts `names`. `name_column` is NULL in a table of types. */
static const char *find_row(const struct vm_table *table, const uint64_t *name_column,
                            const char *names)
{
    for (const char *row = table->rows; row && CELL(char *, row, table->type_column);
         row += table->stride) {
        const char *rest = after(names, CELL(char *, row, table->type_column));
        if (name_column)
            rest = after(after(rest, "::"), CELL(char *, row, *name_column));
        if (rest && (*rest == '\0' || *rest == ' '))
            return row;
    }
    return NULL;
}

static const char *find_any_row(const struct vm_table *table, const uint64_t *name_column,
                                const char *names)
{
    for (;;) {
        const char *row = find_row(table, name_column, names), *space = strchr(names, ' ');
        if (row || !space)
            return row;
        names = space + 1;
    }
}

bool midp_vm_field(const struct vm_tables *tables, const char *names, struct vm_field *field)
{
    const char *row = find_any_row(&tables->fields, &tables->name_column, names);
    if (!row)
        return false;
    bool is_static = CELL(int32_t, row, tables->is_static_column);
    field->where = CELL(uintptr_t, row, is_static ? tables->address_column : tables->offset_column);
    field->type = CELL(char *, row, tables->field_type_column);
    return true;
}

size_t midp_vm_size(const struct vm_tables *tables, const char *names)
{
    const char *row = find_any_row(&tables->types, NULL, names);
    return row ? CELL(uint64_t, row, tables->size_column) : 0;
}

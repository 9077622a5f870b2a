/* Writes a profile as JSON inside the page flamegraph.html, which draws it. */
#include "profile.h"

#include "flamegraph_page.h"

#include <inttypes.h>

/* Names have no control characters. Without `<`, none can end the script element that it is in. */
static void write_string(const struct entry *name, FILE *out)
{
    fputc('"', out);
    for (size_t i = 0; i < name->key_size; i++) {
        const unsigned char c = name->key[i];
        if (c == '"' || c == '\\' || c == '<')
            fprintf(out, "\\u%04x", c);
        else
            fputc(c, out);
    }
    fputc('"', out);
}

/* Each is [key, name, unloaded]. */
static void write_names(const struct table *names, FILE *out)
{
    const char *separator = "";
    for (const struct entry *name = NULL; (name = table_next(names, name)); separator = ",") {
        fprintf(out, "%s\n[%" PRIu32 ",", separator, table_offset_of(names, name));
        write_string(name, out);
        fprintf(out, ",%d]", entry_value(name) > 0);
    }
}

/* Each is [weight, the root's key, ..., the leaf's key]. */
static void write_stacks(const struct table *stacks, FILE *out)
{
    const char *separator = "";
    for (const struct entry *stack = NULL; (stack = table_next(stacks, stack)); separator = ",") {
        const uint32_t *names = (const void *)stack->key;
        fprintf(out, "%s\n[%" PRIu64, separator, entry_value(stack));
        for (size_t i = 0; i < stack->key_size / sizeof *names; i++)
            fprintf(out, ",%" PRIu32, names[i]);
        fputc(']', out);
    }
}

void profile_write_flamegraph(const struct profile *profile, FILE *out)
{
    fputs(PAGE_BEFORE_PROFILE, out);
    fprintf(out, "{\"unit\":\"%s\",\"names\":[",
            profile->recorder->options->alloc_bytes ? "bytes" : "samples");
    write_names(&profile->names, out);
    fputs("],\"stacks\":[", out);
    write_stacks(&profile->stacks, out);
    fputs("]}", out);
    fputs(PAGE_AFTER_PROFILE, out);
}

#ifndef AGENT_JSON_H
#define AGENT_JSON_H

#include <stdio.h>

/* For a text with no control characters. Without `<`, it cannot end a script element either. */
static inline void write_json_string(const char *text, FILE *out)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '<')
            fprintf(out, "\\u%04x", *text);
        else
            fputc(*text, out);
    }
    fputc('"', out);
}

#endif

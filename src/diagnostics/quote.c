#include "diagnostics/quote.h"

#include "base/utf8.h"

#include <string.h>

static void write_pair(FILE *out, uint32_t code)
{
    uint32_t bits = code - UTF8_FIRST_PAIRED;
    fprintf(out, "\\u%04x\\u%04x", UTF8_HIGH_SURROGATES + (bits >> UTF8_SURROGATE_BITS),
            UTF8_LOW_SURROGATES + bits % (1U << UTF8_SURROGATE_BITS));
}

static bool needs_escape(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code < 0xA0) || code == UTF8_REPLACEMENT;
}

static void write_character(FILE *out, const char *bytes, struct utf8_character character)
{
    if (character.form == UTF8_PAIR) {
        write_pair(out, character.code);
    } else if (character.form == UTF8_OVERLONG || character.form == UTF8_MALFORMED) {
        for (size_t i = 0; i < character.length; i++)
            fputs("\\ufffd", out);
    } else if (needs_escape(character.code)) {
        fprintf(out, "\\u%04x", character.code);
    } else {
        if (character.code == '"' || character.code == '\\')
            fputc('\\', out);
        fwrite(bytes, 1, character.length, out);
    }
}

void midp_write_quoted(FILE *out, const char *string)
{
    fputc('"', out);
    for (size_t at = 0, length = strlen(string); at < length;) {
        struct utf8_character character = utf8_read(string + at, length - at);
        write_character(out, string + at, character);
        at += character.length;
    }
    fputc('"', out);
}

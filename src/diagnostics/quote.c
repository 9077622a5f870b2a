#include "diagnostics/quote.h"

#include <stdbool.h>
#include <stdint.h>

#define REPLACEMENT 0xFFFDU
#define HIGH_SURROGATES 0xD800U
#define LOW_SURROGATES 0xDC00U

/* Reads one UTF-8 sequence, surrogates allowed; or one invalid byte, as U+FFFD. */
static uint32_t decode(const unsigned char **cursor)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    int length = __builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4)
        return REPLACEMENT;
    uint32_t point = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return REPLACEMENT;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    if (point < least[length] || point > 0x10FFFF)
        return REPLACEMENT;
    *cursor = bytes + length;
    return point;
}

static bool is_among(uint32_t point, uint32_t surrogates)
{
    return point - surrogates < 0x400;
}

void midp_write_quoted(FILE *out, const char *string)
{
    fputc('"', out);
    for (const unsigned char *cursor = (const unsigned char *)string; *cursor;) {
        const unsigned char *start = cursor;
        uint32_t point = decode(&cursor);
        const unsigned char *after_pair = cursor;
        uint32_t low = is_among(point, HIGH_SURROGATES) ? decode(&after_pair) : 0;
        if (is_among(low, LOW_SURROGATES)) {
            fprintf(out, "\\u%04x\\u%04x", point, low);
            cursor = after_pair;
        } else if (point == REPLACEMENT || is_among(point, HIGH_SURROGATES) ||
                   is_among(point, LOW_SURROGATES)) {
            fputs("\\ufffd", out);
        } else if (point < ' ' || (point >= 0x7F && point < 0xA0)) {
            fprintf(out, "\\u%04x", point);
        } else {
            if (point == '"' || point == '\\')
                fputc('\\', out);
            fwrite(start, 1, (size_t)(cursor - start), out);
        }
    }
    fputc('"', out);
}

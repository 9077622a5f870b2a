#include "text.h"

#include <string.h>

#define REPLACEMENT 0xFFFDu
#define CONTROL_PICTURES 0x2400u
#define DELETE_PICTURE 0x2421u

/* One sequence of up to four bytes. Modified UTF-8 allows overlong forms and surrogates. */
static uint32_t decode_sequence(const unsigned char **cursor, const unsigned char *end)
{
    const uint32_t lead = *(*cursor)++;
    if (lead < 0x80)
        return lead;
    if (lead < 0xC0 || lead > 0xF4)
        return REPLACEMENT;
    int trailing = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    uint32_t code = lead & (0x3Fu >> trailing);
    for (; trailing > 0; trailing--) {
        if (*cursor == end || (**cursor & 0xC0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (*(*cursor)++ & 0x3Fu);
    }
    return code <= 0x10FFFF ? code : REPLACEMENT;
}

static uint32_t decode_character(const unsigned char **cursor, const unsigned char *end)
{
    const uint32_t high = decode_sequence(cursor, end);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    if (high > 0xDBFF || *cursor == end)
        return REPLACEMENT;
    const unsigned char *after = *cursor;
    const uint32_t low = decode_sequence(&after, end);
    if (low < 0xDC00 || low > 0xDFFF)
        return REPLACEMENT;
    *cursor = after;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

static uint32_t printable(uint32_t code)
{
    if (code == ';')
        return '|';
    if (code < 0x20)
        return CONTROL_PICTURES + code;
    if (code == 0x7F)
        return DELETE_PICTURE;
    if ((code >= 0x80 && code < 0xA0) || code == 0x2028 || code == 0x2029)
        return REPLACEMENT;
    return code;
}

static void encode(struct text *text, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    const size_t trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    if (trailing + 1 >= text->room) {
        text->truncated = true;
        return;
    }
    *text->next++ = (char)(leads[trailing] | code >> 6 * trailing);
    for (size_t i = trailing; i-- > 0;)
        *text->next++ = (char)(0x80 | (code >> 6 * i & 0x3F));
    text->room -= trailing + 1;
}

void midp_jvmti_append(struct text *text, const char *bytes, size_t length)
{
    const unsigned char *cursor = (const unsigned char *)bytes, *end = cursor + length;
    while (cursor < end && !text->truncated)
        encode(text, printable(decode_character(&cursor, end)));
}

mid_status midp_jvmti_finish(struct text *text)
{
    *text->next = '\0';
    return text->truncated ? MID_E_TRUNCATED : MID_OK;
}

mid_status mid_jvmti_text(const char *text, char *buffer, size_t buffer_size)
{
    if (!text || !buffer || buffer_size == 0)
        return MID_E_ARGUMENT;
    struct text out = {.next = buffer, .room = buffer_size};
    midp_jvmti_append(&out, text, strlen(text));
    return midp_jvmti_finish(&out);
}

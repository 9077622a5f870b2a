#include "jvm/common/text.h"

#include "base/utf8.h"

#include <string.h>

#define CONTROL_PICTURES 0x2400u
#define DELETE_PICTURE 0x2421u

static uint32_t printable(uint32_t code)
{
    if (code == ';')
        return '|';
    if (code < 0x20)
        return CONTROL_PICTURES + code;
    if (code == 0x7F)
        return DELETE_PICTURE;
    if ((code >= 0x80 && code < 0xA0) || code == 0x2028 || code == 0x2029)
        return UTF8_REPLACEMENT;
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

/*
 * Whether eight bytes are all from ' ' to '~', and none is ';'. The sums below set the top bit of
 * any other byte.
 */
static bool are_plain(const char *bytes)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return !((word | (word + each) | (word - ' ' * each) | ((word ^ ';' * each) - each)) &
             0x80 * each);
}

void midp_jvmti_append(struct text *text, const char *bytes, size_t length)
{
    /* Nearly every name is plain ASCII to its end. */
    const size_t most = text->truncated ? 0 : length < text->room ? length : text->room - 1;
    size_t at = 0;
    while (at + sizeof(uint64_t) <= most && are_plain(bytes + at))
        at += sizeof(uint64_t);
    while (at < most && bytes[at] >= ' ' && bytes[at] <= '~' && bytes[at] != ';')
        at++;
    memcpy(text->next, bytes, at);
    text->next += at;
    text->room -= at;
    while (at < length && !text->truncated) {
        const struct utf8_character character = utf8_read(bytes + at, length - at);
        encode(text, printable(character.code));
        at += character.length;
    }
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

/* Reading text that is UTF-8, a JVM's modified UTF-8, or neither. Signal-safe. */
#ifndef MIDP_UTF8_H
#define MIDP_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_REPLACEMENT 0xFFFDU
#define UTF8_HIGH_SURROGATES 0xD800U
#define UTF8_LOW_SURROGATES 0xDC00U
#define UTF8_SURROGATE_BITS 10
#define UTF8_FIRST_PAIRED 0x10000U

enum utf8_form {
    UTF8_PLAIN,
    UTF8_OVERLONG, /* as a JVM writes U+0000 */
    UTF8_PAIR,     /* two surrogates, as a JVM writes what is past U+FFFF */
    UTF8_LONE_SURROGATE,
    UTF8_MALFORMED,
};

struct utf8_character {
    enum utf8_form form;
    uint32_t code; /* UTF8_REPLACEMENT for the last two forms */
    size_t length; /* at least 1 */
};

static inline struct utf8_character utf8_sequence(const unsigned char *bytes, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    struct utf8_character malformed = {UTF8_MALFORMED, UTF8_REPLACEMENT, 1};
    if (bytes[0] < 0x80)
        return (struct utf8_character){UTF8_PLAIN, bytes[0], 1};
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return malformed;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (; malformed.length < length; malformed.length++) {
        if (malformed.length == left || (bytes[malformed.length] & 0xC0) != 0x80)
            return malformed;
        code = code << 6 | (bytes[malformed.length] & 0x3FU);
    }
    if (code > 0x10FFFF)
        return malformed;
    return (struct utf8_character){code < least[length] ? UTF8_OVERLONG : UTF8_PLAIN, code, length};
}

static inline bool utf8_is_among(uint32_t code, uint32_t surrogates)
{
    return code - surrogates < 1U << UTF8_SURROGATE_BITS;
}

/* The character that starts the next `left` bytes, of which there is at least one. */
static inline struct utf8_character utf8_read(const char *text, size_t left)
{
    const unsigned char *bytes = (const unsigned char *)text;
    struct utf8_character first = utf8_sequence(bytes, left), second = {0};
    bool is_high = utf8_is_among(first.code, UTF8_HIGH_SURROGATES);
    if (!is_high && !utf8_is_among(first.code, UTF8_LOW_SURROGATES))
        return first;
    if (is_high && first.length < left)
        second = utf8_sequence(bytes + first.length, left - first.length);
    if (!utf8_is_among(second.code, UTF8_LOW_SURROGATES))
        return (struct utf8_character){UTF8_LONE_SURROGATE, UTF8_REPLACEMENT, first.length};
    uint32_t high = first.code - UTF8_HIGH_SURROGATES, low = second.code - UTF8_LOW_SURROGATES;
    return (struct utf8_character){UTF8_PAIR,
                                   UTF8_FIRST_PAIRED + (high << UTF8_SURROGATE_BITS | low),
                                   first.length + second.length};
}

#endif

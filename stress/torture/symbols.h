/*
 * Every symbol follows from the method's key, so an answer can be checked however long ago the
 * method went. A name spells the key, a signature spells its class's name, and a source file
 * spells its loader's.
 */
#ifndef STRESS_SYMBOLS_H
#define STRESS_SYMBOLS_H

#include <methodid/methodid.h>

#include <string.h>

#define MAX_METHODS 16
#define MAX_LINES 2

/* The oracle's name for a method: its block's serial number, and its offset. Never 0. */
typedef uint64_t method_key;

static inline method_key key_of(uint64_t serial, unsigned offset)
{
    return serial * MAX_METHODS + offset;
}

static inline uint64_t key_serial(method_key key)
{
    return key / MAX_METHODS;
}

static inline unsigned key_offset(method_key key)
{
    return key % MAX_METHODS;
}

/* 48 bits as eight printable characters, which compare in one step. */
struct name {
    char text[sizeof(uint64_t) + 1];
};

#define EIGHT_ZERO_DIGITS UINT64_C(0x3030303030303030)

static inline uint64_t spelling_of(uint64_t number)
{
    number = (number & 0xFFFFFF) | (number >> 24 & 0xFFFFFF) << 32;
    number = (number & 0x00000FFF00000FFF) | (number & 0x00FFF00000FFF000) << 4;
    number = (number & 0x003F003F003F003F) | (number & 0x0FC00FC00FC00FC0) << 2;
    return number + EIGHT_ZERO_DIGITS;
}

static inline uint64_t spelling_in(const char *text)
{
    uint64_t spelling;
    memcpy(&spelling, text, sizeof spelling);
    return spelling;
}

static inline struct name name_of(uint64_t number)
{
    struct name name = {0};
    uint64_t spelling = spelling_of(number);
    memcpy(name.text, &spelling, sizeof spelling);
    return name;
}

static inline uint64_t number_in(const char *text)
{
    uint64_t digits = spelling_in(text) - EIGHT_ZERO_DIGITS, number = 0;
    for (unsigned place = 0; place < sizeof digits; place++)
        number |= (digits >> 8 * place & 0x3F) << 6 * place;
    return number;
}

static inline bool is_spelled(const char *text, uint64_t spelling)
{
    return spelling_in(text) == spelling && text[sizeof spelling] == '\0';
}

/* Those of one block in 16 need more than 16 bits. */
static inline uint32_t modifiers_of(method_key key)
{
    return (uint32_t)(key * 0x9E3779B1) >> (key_serial(key) % 16 < 15) * 16;
}

/* One block in 8 has words. */
static inline uint64_t word_of(method_key key)
{
    return key_serial(key) % 8 == 3 ? ~key : 0;
}

/* Half of the blocks have no line tables at all. */
static inline uint32_t line_count_of(method_key key)
{
    return key_serial(key) % 2 * (1 + key % MAX_LINES);
}

static inline mid_line line_of(method_key key, uint32_t position)
{
    return (mid_line){.location = position, .line = (uint32_t)key + position};
}

#endif

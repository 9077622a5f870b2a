#include "diagnostics/text.h"

#define LONGEST_NAME 120

static void add_char(struct text *text, char character)
{
    if (text->next == text->last)
        return;
    *text->next++ = character;
    *text->next = '\0';
}

void midp_text_add(struct text *text, const char *string)
{
    while (*string)
        add_char(text, *string++);
}

static void add_digits(struct text *text, uint64_t number, unsigned base, int least_digits)
{
    char digits[20];
    int count = 0;
    for (; number != 0 || count < least_digits; number /= base)
        digits[count++] = "0123456789abcdef"[number % base];
    while (count > 0)
        add_char(text, digits[--count]);
}

void midp_text_add_decimal(struct text *text, uint64_t number)
{
    add_digits(text, number, 10, 1);
}

void midp_text_add_hex(struct text *text, uint64_t number, int least_digits)
{
    midp_text_add(text, "0x");
    add_digits(text, number, 16, least_digits);
}

void midp_text_add_name(struct text *text, const char *name)
{
    const char *start = text->next;
    for (; *name && text->next - start < LONGEST_NAME; name++) {
        if (*name >= ' ' && *name <= '~' && *name != '\\') {
            add_char(text, *name);
        } else {
            midp_text_add(text, "\\x");
            add_digits(text, (unsigned char)*name, 16, 2);
        }
    }
    if (*name)
        midp_text_add(text, "...");
}

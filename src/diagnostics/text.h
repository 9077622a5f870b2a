/* A line of text built in a fixed buffer, since printf is not signal-safe. What does not fit is
 * cut. */
#ifndef MIDP_TEXT_H
#define MIDP_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct text {
    char *next;
    char *last; /* kept for the NUL */
};

static inline struct text text_begin(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct text){buffer, buffer + size - 1};
}

void midp_text_add(struct text *text, const char *string);
void midp_text_add_decimal(struct text *text, uint64_t number);
void midp_text_add_hex(struct text *text, uint64_t number, int least_digits);

/* A user's name: shortened if long, with \xNN for each byte that is not printable ASCII. */
void midp_text_add_name(struct text *text, const char *name);

#endif

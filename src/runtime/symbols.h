/* Copying names and line tables into the form that read/layout.h describes. */
#ifndef MIDP_SYMBOLS_H
#define MIDP_SYMBOLS_H

#include "base/sized.h"

struct method_list {
    const mid_method_def *first;
    size_t count;
    size_t stride;
};

static inline const void *callers_method(struct method_list methods, size_t i)
{
    return (const char *)methods.first + i * methods.stride;
}

/* The list must have been measured. Gives a copy, since the caller's struct may be shorter. */
static inline mid_method_def method_at(struct method_list methods, size_t i)
{
    mid_method_def method;
    if (methods.stride >= sizeof method)
        return *(const mid_method_def *)callers_method(methods, i);
    sized_copy(&method, sizeof method, callers_method(methods, i), methods.stride);
    return method;
}

/* Checks the list and all that it holds. A size is 0 if no method has anything of that kind. */
mid_status midp_symbols_measure(struct method_list methods, size_t *symbols_size, bool *is_wide,
                                size_t *lines_size);

void midp_symbols_copy(struct method_list methods, bool is_wide, void *symbols);
void midp_lines_copy(struct method_list methods, void *lines);

/* The length of a string that may be NULL. False if it is past MID_MAX_NAME_BYTES. */
bool midp_measure_name(const char *name, size_t *length);

/* Copies a string that may be NULL, and returns the address after its NUL. */
char *midp_copy_name(char *to, const char *name);

#endif

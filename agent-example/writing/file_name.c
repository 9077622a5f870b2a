#include "writing/file_name.h"

#include "base/message.h"
#include "base/nanoseconds.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_ROTATION 100000

struct fields {
    unsigned number, repeats_of_time;
    unsigned rotation; /* as found in the pattern, or 0 */
    struct tm time;
    const char *draft;
};

bool file_name_has_field(const char *pattern, char letter)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2) {
        if (pattern[1] == letter)
            return true;
    }
    return false;
}

bool file_name_varies(const char *pattern)
{
    return file_name_has_field(pattern, 'n') || file_name_has_field(pattern, 't');
}

bool file_name_suits_a_loop(const char *pattern)
{
    return file_name_varies(pattern) ||
           fail("loop= needs %%n or %%t in the file's name, or one file would replace another");
}

/* Moves from the n of %n{3} to its closing brace. */
static bool read_rotation(const char **letter, struct fields *fields)
{
    if ((*letter)[1] != '{')
        return true;
    char *end;
    const char *digits = *letter + 2;
    const unsigned long rotation = strtoul(digits, &end, 10);
    *letter = end;
    fields->rotation = (unsigned)rotation;
    return isdigit((unsigned char)*digits) && *end == '}' && rotation >= 1 &&
           rotation <= LONGEST_ROTATION;
}

/* Moves from the % to the field's last character. */
static bool expand_field(const char **letter, struct fields *fields, char *text, size_t size)
{
    switch (*++*letter) {
    case 'n':
        snprintf(text, size, "%u", fields->number);
        return read_rotation(letter, fields);
    case 'p':
        snprintf(text, size, "%d", getpid());
        return true;
    case 't': {
        const size_t length = strftime(text, size, "%Y%m%d-%H%M%S", &fields->time);
        if (fields->repeats_of_time)
            snprintf(text + length, size - length, "_%u", fields->repeats_of_time);
        return true;
    }
    default:
        return **letter == '%';
    }
}

static bool expand(const char *pattern, struct fields *fields, char path[PATH_MAX])
{
    size_t length = 0;
    *path = '\0';
    for (const char *c = pattern; *c; c++) {
        char text[48] = {*c};
        if (*c == '%' && !expand_field(&c, fields, text, sizeof text))
            return fail("bad file name '%s': a %% starts one of %%n, %%n{1} to %%n{%d}, %%p, %%t "
                        "and %%%%",
                        pattern, LONGEST_ROTATION);
        length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", text);
        if (length >= PATH_MAX)
            return fail("bad file name '%s': too long", pattern);
    }
    return true;
}

/* 0 if there is no such file, or it is the draft. */
static uint64_t written_at_ns(const char *path, const struct fields *fields)
{
    struct stat file;
    if (strcmp(path, fields->draft) == 0 || stat(path, &file) != 0)
        return 0;
    return (uint64_t)file.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)file.st_mtim.tv_nsec + 1;
}

/* By the files' times, so that a restart goes on where the last run ended. */
static bool rotate(const char *pattern, struct fields *fields, char path[PATH_MAX])
{
    const unsigned first = fields->number % fields->rotation;
    unsigned oldest = first;
    uint64_t oldest_ns = UINT64_MAX;
    for (unsigned i = 0; i < fields->rotation && oldest_ns > 0; i++) {
        fields->number = (first + i) % fields->rotation;
        if (!expand(pattern, fields, path))
            return false;
        const uint64_t written_ns = written_at_ns(path, fields);
        if (written_ns < oldest_ns) {
            oldest_ns = written_ns;
            oldest = fields->number;
        }
    }
    fields->number = oldest;
    return expand(pattern, fields, path);
}

bool file_name_choose(const char *pattern, const char *draft, unsigned *number, char path[PATH_MAX])
{
    struct fields fields = {.number = *number, .draft = draft};
    const time_t now = time(NULL);
    localtime_r(&now, &fields.time);
    unsigned *counter = file_name_has_field(pattern, 'n')   ? &fields.number
                        : file_name_has_field(pattern, 't') ? &fields.repeats_of_time
                                                            : NULL;
    bool ok = expand(pattern, &fields, path);
    if (ok && fields.rotation)
        ok = rotate(pattern, &fields, path);
    while (ok && !fields.rotation && counter && written_at_ns(path, &fields)) {
        ++*counter;
        ok = expand(pattern, &fields, path);
    }
    *number = fields.number;
    return ok;
}

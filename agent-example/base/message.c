#include "base/message.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

bool (*may_say)(void);

void say(const char *format, ...)
{
    if (may_say && !may_say())
        return;
    char line[PATH_MAX + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++) {
        if ((unsigned char)*c < ' ')
            *c = '?';
    }
    fprintf(stderr, "methodid: %s\n", line);
}

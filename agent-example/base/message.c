#include "base/message.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void say(const char *format, ...)
{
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

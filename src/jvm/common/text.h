/* Turns the JVM's modified UTF-8 into UTF-8 that is safe in a collapsed stack. */
#ifndef MIDP_JVM_TEXT_H
#define MIDP_JVM_TEXT_H

#include <methodid/jvmti.h>

struct text {
    char *next;
    size_t room; /* at least 1, for the NUL */
    bool truncated;
};

void midp_jvmti_append(struct text *text, const char *bytes, size_t length);

/* Terminates the text. MID_E_TRUNCATED if some of it did not fit. */
mid_status midp_jvmti_finish(struct text *text);

#endif

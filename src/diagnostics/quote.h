#ifndef MIDP_QUOTE_H
#define MIDP_QUOTE_H

#include <stdio.h>

/*
 * Writes any bytes as a JSON string that is valid UTF-8 and holds no control character. A JVM's
 * surrogate pairs keep their meaning; any other invalid byte becomes U+FFFD.
 */
void midp_write_quoted(FILE *out, const char *string);

#endif
